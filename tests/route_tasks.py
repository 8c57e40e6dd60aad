"""Tasks with more than one way to the target."""

from hicore_bench.tasks.spec import TaskSpec

# Red and yellow are the fewest doors, but only green, blue and purple fit the limit.
MORE_DOORS = TaskSpec(
    "Two",
    """
    #################################################
    #AAArBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB#
    #AAA###########################################B#
    #gg############################################B#
    #CC############################################B#
    #CC############################################B#
    #bb############################################B#
    #DDpEEyBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB#
    #DDpEE###########################################
    #################################################
    """,
    {"green": "A", "red": "A", "yellow": "A", "blue": "C", "purple": "D"},
    max_steps=64,
)

# Two doors either way, and the way through the red one is long.
TIE = TaskSpec(
    "Tie",
    """
    ##############################
    #AAAArBBBBBBBBBBBBBBBBBBBBBBB#
    #AAAArBBBBBBBBBBBBBBBBBBBBBBB#
    #AAAA######################BB#
    #bbbb######################BB#
    #CCCCyZZZgBBBBBBBBBBBBBBBBBBB#
    #CCCCyZZZgBBBBBBBBBBBBBBBBBBB#
    ##############################
    """,
    {"red": "A", "blue": "A", "green": "B", "yellow": "C"},
    max_steps=45,
)

# All four doors are needed. Their colours' order crosses the long hall more often than it must.
ORDER = TaskSpec(
    "Order",
    """
    ################################################
    #BBBrAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgCCCpZZ#
    #BBBrAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgCCCpZZ#
    #BBBrAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAgCCCpZZ#
    #bbb############################################
    #DDD############################################
    #DDD############################################
    ################################################
    """,
    {"red": "A", "green": "A", "blue": "B", "purple": "D"},
    max_steps=200,
)

# The target lies anywhere in a long U. Either door fits some levels, and there is no time to open both.
EITHER_END = TaskSpec(
    "EitherEnd",
    """
    ####################################
    #AAAArZZZZZZZZZZZZZZZZZZZZZZZZZZZZZ#
    #AAAA#############################Z#
    #AAAA#############################Z#
    #AAAAbZZZZZZZZZZZZZZZZZZZZZZZZZZZZZ#
    ####################################
    """,
    {"red": "A", "blue": "A"},
    max_steps=56,
)
