"""`NODE_TERMS`, as in topics/nested/terms.py."""

from arrays cimport *

cdef struct Node:
    uint32_t parent, first, last, padding
    double mass, stopping, going, scale


cdef inline Node *view_nodes(nodes) except NULL:
    if nodes.itemsize != sizeof(Node):
        raise ValueError("these are not the nodes' terms")
    return <Node *> uint8s(nodes.view("u1"))
