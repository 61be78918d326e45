(function_definition name: (identifier) @name) @item
(class_definition name: (identifier) @name) @type
(module (expression_statement (assignment left: (identifier) @name) @item))
(import_statement) @import
(import_from_statement) @import
(identifier) @word
