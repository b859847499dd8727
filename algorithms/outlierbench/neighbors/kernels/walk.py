"""Takes a leaf of queries through the tree together, nearest leaves first."""

from outlierbench.arrays import Ints, Singles
from outlierbench.neighbors.kernels import lanes as v
from outlierbench.neighbors.kernels.jit import inlined
from outlierbench.neighbors.kernels.lanes import LANES
from outlierbench.neighbors.kernels.leaves import FLOAT32, Leaves
from outlierbench.neighbors.kernels.scan import Scratch, activate_queries, box_gaps, move_box
from outlierbench.neighbors.kernels.tree import Tree

# A stack entry is a node, above one bit for each block of queries that may still reach it.
_BLOCK_BITS = 8


@inlined
def begin(tree: Tree, query_leaves: Leaves, query_leaf: int, stack: Ints) -> int:
    """Starts a walk, and returns the number of nodes waiting."""
    blocks = query_leaves.blocks[query_leaf + 1] - query_leaves.blocks[query_leaf]
    stack[0] = tree.root << _BLOCK_BITS | (1 << blocks) - 1
    return 1


@inlined
def next_leaf(
    tree: Tree,
    query_leaves: Leaves,
    query_leaf: int,
    limits: Singles,
    prune: bool,
    stack: Ints,
    waiting: int,
    scratch: Scratch,
) -> tuple[int, int, int, int]:
    """Finds the next leaf within some query's limit, and activates those queries.

    Returns the leaf, their number (0 at the end), the nodes still waiting and the boxes tested.
    """
    leaf_count = len(tree.axes) + 1
    tests = 0
    descending = stack[0] >> _BLOCK_BITS == tree.root
    while waiting:
        waiting -= 1
        node, blocks = stack[waiting] >> _BLOCK_BITS, stack[waiting] & (1 << _BLOCK_BITS) - 1
        reaching = active = 0
        # The way down to the first leaf is too near to be worth a test.
        if descending and node >= leaf_count:
            reaching, blocks = blocks, 0
        else:
            descending = False
            if query_leaves.instruction == FLOAT32:
                move_box(query_leaves, query_leaf, tree.leaves, node, scratch)
        while blocks:
            block = v.lowest_bit(blocks)
            blocks &= blocks - 1
            gaps = box_gaps(query_leaves, query_leaf, block, scratch) if prune else v.repeat(0)
            wanted = v.at_most(gaps, v.load(limits, block * LANES))
            tests += 1
            reaching |= (wanted != 0) << block
            if node < leaf_count and wanted:
                active = activate_queries(query_leaves, query_leaf, block, wanted, scratch, active)
        if active:
            return node, active, waiting, tests
        if reaching:
            fork = node - leaf_count
            near = 1 if query_leaves.centres[query_leaf, tree.axes[fork]] > tree.cuts[fork] else 0
            stack[waiting] = tree.children[fork, 1 - near] << _BLOCK_BITS | reaching
            stack[waiting + 1] = tree.children[fork, near] << _BLOCK_BITS | reaching
            waiting += 2
    return 0, 0, 0, tests
