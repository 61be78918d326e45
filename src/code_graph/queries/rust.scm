(function_item name: (identifier) @name) @item
(function_signature_item name: (identifier) @name) @item
(const_item name: (identifier) @name) @item
(static_item name: (identifier) @name) @item
(macro_definition name: (identifier) @name) @item
(struct_item name: (type_identifier) @name) @type
(enum_item name: (type_identifier) @name) @type
(trait_item name: (type_identifier) @name) @type
(type_item name: (type_identifier) @name) @item
(impl_item
  type: [(type_identifier) @name
         (generic_type type: (type_identifier) @name)
         (scoped_type_identifier name: (type_identifier) @name)]) @scope
(mod_item name: (identifier) @module !body)
(use_declaration) @import
(attribute_item) @attribute
(identifier) @word
(type_identifier) @word
(field_identifier) @member
