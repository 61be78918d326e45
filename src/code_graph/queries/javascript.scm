(function_declaration name: (_) @name) @item
(generator_function_declaration name: (_) @name) @item
(method_definition name: (_) @name) @item
(class_declaration name: (_) @name) @type
(program (lexical_declaration (variable_declarator name: (identifier) @name) @item))
(program (variable_declaration (variable_declarator name: (identifier) @name) @item))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @item))
(assignment_expression
  left: (member_expression property: (property_identifier) @name)
  right: [(function_expression) (arrow_function)]) @item
(import_statement) @import
(export_statement source: (string)) @import
(variable_declarator
  value: (call_expression function: (identifier) @_callee (#eq? @_callee "require"))) @import
(identifier) @word
(shorthand_property_identifier) @word
(shorthand_property_identifier_pattern) @word
(property_identifier) @member
