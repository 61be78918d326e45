(function_declaration name: (identifier) @name) @item
(method_declaration
  receiver: (parameter_list (parameter_declaration type: (_) @owner))
  name: (field_identifier) @name) @item
(method_elem name: (field_identifier) @name) @item
(type_spec name: (type_identifier) @name) @type
(type_alias name: (type_identifier) @name) @type
(const_spec name: (identifier) @name) @item
(var_spec name: (identifier) @name) @item
(import_spec) @import
(identifier) @word
(type_identifier) @word
(field_identifier) @member
