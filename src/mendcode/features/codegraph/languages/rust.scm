(function_item name: (_) @name (#set! private)) @define.function
(function_signature_item name: (_) @name (#set! private)) @define.function
(closure_expression) @define.function
(struct_item name: (_) @name (#set! private)) @define.struct
(union_item name: (_) @name (#set! private)) @define.struct
(enum_item name: (_) @name (#set! private)) @define.enum
(trait_item name: (_) @name (#set! private)) @define.trait
(mod_item name: (_) @name body: (_) (#set! private)) @define.namespace
(macro_definition name: (_) @name . (macro_rule) @body (#set! suffix "!")) @define.macro
(impl_item type: (_) @owner) @define.addition
[(block) (if_expression) (while_expression) (for_expression) (match_arm)] @define.block
(enum_variant body: (_) @define.block)

(_ (visibility_modifier) (#set! public)) @mark
(source_file (macro_definition) @mark (#set! anywhere))
(trait_item body: (declaration_list (_) @mark) (#set! public) (#set! anywhere))
(impl_item trait: (_) body: (declaration_list (_) @mark) (#set! public))
(attribute_item (attribute . (_) @_name) (#match? @_name "(^|::|^rs)test$") (#set! test) (#set! next)) @mark

(scoped_use_list path: (_) @source list: (_) @prefix)
(mod_item name: (_) @import @alias !body (#set! file "mod "))
(extern_crate_declaration name: (_) @import alias: (_) @alias (#set! relative))
(use_declaration argument: [(identifier) (scoped_identifier)] @import (#set! binds "last") (#set! relative))
(use_list [(identifier) (scoped_identifier) (self)] @import (#set! binds "last") (#set! relative))
(use_as_clause path: (_) @import alias: (_) @alias (#set! relative))
((use_wildcard) @import (#set! all) (#set! relative))

(impl_item trait: (_) @base)
(trait_item bounds: (trait_bounds [(type_identifier) (scoped_type_identifier) (generic_type)] @base))

(type_parameter name: (_) @generic bounds: (_)? @type)
(where_predicate left: (type_identifier) @generic bounds: (_) @type)
(type_item name: (_) @bind type: (_) @type (#set! listed "type") (#set! private))
(const_item name: (_) @bind type: (_) @type value: (_)? @body (#set! listed "constant") (#set! private))
(static_item name: (_) @bind type: (_) @type value: (_)? @body (#set! listed) (#set! private))
(field_declaration name: (_) @bind type: (_) @type (#set! listed) (#set! private))
(enum_variant name: (_) @bind (#set! listed "constant") (#set! own))
(parameter pattern: (identifier) @bind type: (_) @type)
(let_declaration pattern: (identifier) @bind type: (_)? @type value: (_)? @value)
(for_expression pattern: (identifier) @bind value: (_) @value (#set! each))
(_
  pattern: (tuple_struct_pattern type: (_) @_case . [(identifier) @bind (ref_pattern (identifier) @bind)] .)
  value: (_) @value
  (#any-of? @_case "Some" "Ok")
  (#set! each))
(match_expression
  value: (_) @value
  body: (match_block (match_arm pattern: (match_pattern . (tuple_struct_pattern type: (_) @_case . (identifier) @bind .))))
  (#any-of? @_case "Some" "Ok")
  (#set! each))
(tuple_struct_pattern type: (_) (identifier) @bind (#set! weak))
(ref_pattern (identifier) @bind (#set! weak))
(match_pattern . (identifier) @bind)
(field_pattern [(shorthand_field_identifier) (identifier)] @bind)
[
  (closure_parameters (identifier) @bind) (tuple_pattern (identifier) @bind) (slice_pattern (identifier) @bind)
  (reference_pattern (identifier) @bind) (mut_pattern (identifier) @bind) (captured_pattern . (identifier) @bind)
]

(call_expression function: (_) @call)
(struct_expression name: (_) @call (#set! type))
(macro_invocation macro: [(identifier) @call (scoped_identifier name: (_) @call)] (#set! suffix "!"))
(token_tree (identifier) @call . (token_tree) (#set! tokens "attribute"))
