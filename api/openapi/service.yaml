schemas:
  JsonRpc:
    description: A message of the Model Context Protocol or, in its revision 2025-03-26, a list.
    type: [object, array]
  Changes:
    required:
      changed:
        type: array
        description: The kinds of things to list again. More kinds may be added.
        items: {type: string, examples: [desktops]}
      reset: {type: boolean, description: "Anything may have changed, old audit entries too."}
      next: {type: string, description: The `cursor` of the next request.}
