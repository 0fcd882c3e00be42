; Each pattern with children takes this grammar up to 40 ms to compile, unless its root is a wildcard.
((class) @define.class (#set! named))
((module) @define.module (#set! named))
((method) @define.function (#set! named))
((singleton_method) @define.function (#set! named) (#set! class_side))
((singleton_class) @define.class (#set! class_side))
(alias name: (identifier) @name) @define.function
(_
  !receiver
  method: (identifier) @_macro
  arguments: (argument_list (simple_symbol) @name @define.function)
  (#any-of? @_macro "attr_reader" "attr_accessor")
  (#set! without ":"))
(_
  method: (identifier) @_runner
  arguments: (argument_list . (string . (string_content) @label))
  block: (_) @define.test @body
  (#any-of? @_runner "it" "test" "specify" "should")) @whole
[(block) (do_block) (lambda)] @define.block

(program (method) @mark (#set! internal))
((identifier) @mark (#eq? @mark "private") (#set! private) (#set! until "identifier"))
(_ method: (identifier) @_word arguments: (argument_list (method) @mark) (#eq? @_word "private") (#set! private))
(assignment left: (call) @mark (#set! suffix "="))

(_ method: (identifier) @_loader arguments: (argument_list (string) @import) (#eq? @_loader "require_relative") (#set! file) (#set! include))
(_ method: (identifier) @_loader arguments: (argument_list (string) @import) (#any-of? @_loader "require" "autoload") (#set! file "lib/") (#set! include))

(superclass (_) @base)
(_ !receiver method: (identifier) @_word arguments: (argument_list [(constant) (scope_resolution)] @base) (#any-of? @_word "include" "prepend") (#set! first))
(_ !receiver method: (identifier) @_word arguments: (argument_list [(constant) (scope_resolution) (self)] @base) (#eq? @_word "extend") (#set! class_side))
((identifier) @base (#eq? @base "module_function") (#set! class_side) (#set! own))

(assignment left: (constant) @bind right: (_) @value (#set! listed "constant"))
(_ left: (identifier) @local ["=" "||="] right: (_) @value)
(_ left: (instance_variable) @attach ["=" "||="] right: (_) @value)
[
  (method_parameters (identifier) @local) (block_parameters (identifier) @local) (lambda_parameters (identifier) @local)
  (destructured_parameter (identifier) @local) (left_assignment_list (identifier) @local)
  (rest_assignment (identifier) @local) (exception_variable (identifier) @local)
]
(_ parameters: (_ (_ name: (identifier) @local)))
(_ pattern: (identifier) @local)

(return (argument_list . (_) @return .))
(_ "def" body: (_) @return)
((call) @call (#set! marked))
((identifier) @call (#set! bare))
((super) @call (#set! overridden))
