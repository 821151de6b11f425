schemas:
  JsonRpc:
    description: A message of the Model Context Protocol or, in its revision 2025-03-26, a list.
    type: [object, array]
