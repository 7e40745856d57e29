"""The part of a packed library that has been edited, which is small enough to be saved at every step."""

from collections.abc import Container

from gomoku.records.tree import LazyNode, Node

PACKED = "PACKED"
"""Marks a node of an outline that stands for all that the library's file has after the same moves."""


def outline(root: Node, wanted: Container[int]) -> Node:
    """Return a copy of a library in which each branch of its file is only its first move, unless its id is `wanted`."""
    top = Node()
    waiting = [(root, top)]
    while waiting:
        node, parent = waiting.pop()
        parent.children.append(copy := Node(node.move, node.colour))
        if isinstance(node, LazyNode) and id(node) not in wanted:
            copy.properties[PACKED] = ["1"]
        else:
            copy.properties = dict(node.properties)
            waiting += [(child, copy) for child in reversed(node.children)]
    return top.children[0]


def apply_outline(edited: Node, root: Node) -> list[Node]:
    """Give a library, as its file has it, the notes and the moves of an outline. Return the nodes that were set."""
    waiting, changed = [(edited, root)], []
    while waiting:
        node, target = waiting.pop()
        if PACKED in node.properties:
            continue
        changed.append(target)
        in_file: dict[object, list[Node]] = {}
        for child in reversed(target.children):  # Real libraries may have one move twice.
            in_file.setdefault((child.move, child.colour), []).append(child)
        target.properties = dict(node.properties)
        target.children = [
            (in_file.get((child.move, child.colour)) or [Node(child.move, child.colour)]).pop()
            for child in node.children
        ]
        waiting += zip(node.children, target.children, strict=True)
    return changed
