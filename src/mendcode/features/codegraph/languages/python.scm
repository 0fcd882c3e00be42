(function_definition name: (_) @name) @define.function
(class_definition name: (_) @name) @define.class
(class_definition superclasses: (argument_list [(identifier) (attribute) (subscript)] @base))
(lambda) @define.function
[(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)] @define.block

(decorated_definition definition: (_) @mark (#set! wrapped))
(decorated_definition
  (decorator [(identifier) (attribute)] @_decorator)
  definition: (_) @mark
  (#match? @_decorator "property$|[.](setter|getter|deleter)$")
  (#set! getter))

(import_statement name: (dotted_name) @import (#set! binds "first"))
(import_statement name: (aliased_import name: (_) @import alias: (_) @alias))
(import_from_statement module_name: (_) @import name: (dotted_name) @name)
(import_from_statement module_name: (_) @import name: (aliased_import name: (_) @name alias: (_) @alias))
(import_from_statement module_name: (_) @import (wildcard_import) (#set! all))

(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(default_parameter name: (identifier) @bind)
(typed_parameter (identifier) @bind type: (_) @type)
(typed_default_parameter name: (identifier) @bind type: (_) @type)
(list_splat_pattern (identifier) @bind)
(dictionary_splat_pattern (identifier) @bind)
(assignment left: (identifier) @bind type: (_)? @type right: (_)? @value (#set! listed))
(named_expression name: (identifier) @bind value: (_) @value)
(assignment left: (pattern_list (identifier) @bind) right: (_) @value (#set! paired))
(pattern_list (identifier) @bind (#set! weak))
(tuple_pattern (identifier) @bind)
(list_pattern (identifier) @bind)
(as_pattern_target (_ (identifier) @bind))
(case_pattern (dotted_name . (identifier) @bind .))
(for_statement left: (identifier) @bind right: (_) @value (#set! each))
(for_in_clause left: (identifier) @bind right: (_) @value (#set! each))
(with_item value: (as_pattern . (_) @value alias: (as_pattern_target (identifier) @bind)) (#set! through "__enter__"))
(except_clause (as_pattern . (_) @type alias: (as_pattern_target (identifier) @bind)))
(type_alias_statement left: (type (identifier) @bind) right: (_) @type (#set! listed "type")) @whole
(assignment left: (attribute object: (identifier) @owner attribute: (_) @attach) type: (_)? @type right: (_)? @value)
(assignment left: (pattern_list (attribute object: (identifier) @owner attribute: (_) @attach) @place) right: (_) @value (#set! paired))

(return_statement (_) @return)
(call function: [(identifier) (attribute)] @call)
(decorator [(identifier) (attribute)] @call)
