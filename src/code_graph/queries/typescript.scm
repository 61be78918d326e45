; What TypeScript adds to JavaScript.
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name) @type
(method_signature name: (_) @name) @item
(abstract_method_signature name: (_) @name) @item
(type_identifier) @word
