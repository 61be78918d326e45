(method_declaration name: (identifier) @name) @item
(class_declaration name: (identifier) @name) @type
(interface_declaration name: (identifier) @name) @type
(enum_declaration name: (identifier) @name) @type
(record_declaration name: (identifier) @name) @type
(annotation_type_declaration name: (identifier) @name) @type
(import_declaration) @import
(identifier) @word
(type_identifier) @word
