(method name: (_) @name) @item
(singleton_method name: (_) @name) @item
(assignment left: (constant) @name) @item
(class name: [(constant) @name (scope_resolution name: (constant) @name)]) @type
(module name: [(constant) @name (scope_resolution name: (constant) @name)]) @type
(call method: (identifier) @call)
; A name that stands alone is most often a call without arguments.
(body_statement (identifier) @call)
(constant) @word
