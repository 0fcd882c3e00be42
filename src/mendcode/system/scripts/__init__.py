"""Running JavaScript that a user or a model wrote: in QuickJS, in a process of its own, under the OS sandbox.

A script has only the language and the functions of an API that its caller writes in JavaScript. Those make requests,
whose answers are delivered one at a time. The same source, seed and deliveries always give the same requests.
"""
