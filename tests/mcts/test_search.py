import random
from dataclasses import replace

import numpy as np
import pytest

from gomoku import Board, GomokuError, format_point, parse_point
from gomoku.features import OPPONENT, OWN, encode_board
from gomoku.grid import CELLS, cell_at, cell_of, move_of
from gomoku.records import parse_moves
from gomoku.rules import RULES
from gomoku.symmetry import turn_point
from mcts import nodes
from mcts.config import SearchConfig
from mcts.descent import CELL_AT
from mcts.evaluator import constant_evaluator
from mcts.noise import draw_noise
from mcts.search import Search
from mcts.tree import HEAD, copy_subtree
from tests import reference

PUCT = SearchConfig(root="puct")
PURE = replace(PUCT, forced_moves=False, vcf_nodes=0, near=0, proofs=False, transpositions=False)
UNIFORM = constant_evaluator()
BOTH_ROOTS = pytest.mark.parametrize("config", [PUCT, SearchConfig()], ids=["puct", "gumbel"])


def searched(board, config=PUCT, simulations=16, evaluator=UNIFORM, rng=None, **options):
    search = Search(config, board.size, **options)
    search.start(0, board, simulations, rng, search_only_move=True)
    search.run(evaluator)
    return search


def best(board, *arguments, **options):
    result = searched(board, *arguments, **options).result(0)
    return board.point(result.rows["move"][result.best])


def opinionated(planes):
    """Answers that depend on the position alone, and have no pattern."""
    rngs = [np.random.default_rng(np.flatnonzero(each[:2]).tolist() or 0) for each in planes]
    logits = np.array([rng.normal(size=planes[0, 0].size) for rng in rngs], np.float32)
    return logits, np.array([rng.uniform(-0.5, 0.5) for rng in rngs], np.float32)


@BOTH_ROOTS
@pytest.mark.parametrize("symmetry", range(8))
def test_it_blocks_a_three_at_the_edge(config, symmetry):
    def turned(names):
        return [turn_point(parse_point(name, 15), 15, symmetry) for name in names.split()]

    assert best(Board.from_stones(turned("a5 a6 a7"), turned("h8 k4")), config) in turned("a4 a8")


@BOTH_ROOTS
def test_it_blocks_a_four(config):
    board = Board.from_stones(["h8", "i8", "j8", "k8"], ["g8", "a1", "o1"])
    assert format_point(best(board, config, evaluator=opinionated), 15) == "l8"


@pytest.mark.parametrize("config", [PUCT, SearchConfig(), replace(PUCT, forced_moves=False)])
def test_when_the_only_block_is_forbidden_it_reports_a_loss_with_a_legal_move(config):
    board = Board(15, "renju")
    for move in parse_moves("h8g6f6g5f7g4h7g3g2a1", 15):
        board.push(move)
    result = searched(board, config, 16).result(0)
    row = result.rows[result.best]
    assert (board.is_legal(board.point(row["move"])), result.proven, result.value, row["plies"]) == (True, True, -1, -2)


@pytest.mark.parametrize("config", [PUCT, PURE])
def test_a_forbidden_point_is_never_considered(config):
    board = Board.from_stones(["g8", "i8", "h7", "h9"], ["a1", "a15", "o1", "o15"], rule="renju")
    assert 7 * 15 + 7 not in searched(board, config).result(0).rows["move"]


def test_priors_stay_finite_when_the_network_wants_an_occupied_point():
    def stubborn(planes):
        occupied = (planes[:, OWN] | planes[:, OPPONENT]).reshape(len(planes), -1)
        return np.where(occupied, 1000, -1000).astype(np.float32), np.zeros(len(planes), np.float32)

    board = Board.from_stones(["h8"])
    rows = searched(board, evaluator=stubborn).result(0).rows
    assert np.allclose(rows["prior"], 1 / 24)
    assert all(board.is_legal(board.point(move)) for move in rows["move"])


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_the_policy_temperature_divides_the_logits(temperature):
    board = Board.from_stones(["c3"], size=6)
    rows = searched(board, replace(PURE, policy_temperature=temperature), 1, opinionated).result(0).rows
    odds = np.exp(opinionated(encode_board(board)[None])[0][0][rows["move"]] / temperature)
    assert rows["prior"] == pytest.approx(odds / odds.sum(), rel=1e-4)


@pytest.mark.parametrize("transpositions", [False, True])
def test_orders_of_moves_share_a_node(transpositions):
    forest = searched(Board(3), replace(PURE, transpositions=transpositions), 400).forest
    head = forest.heads[0]
    positions = forest.nodes[0, head["half"], : head["nodes"]]["hash"].tolist()
    assert len(positions) > 100
    assert (len(set(positions)) == len(positions)) == transpositions


def test_a_diverged_network_is_reported():
    with pytest.raises(GomokuError, match="not numbers"):
        searched(Board(), evaluator=lambda planes: tuple(each * np.nan for each in UNIFORM(planes)))


@pytest.mark.parametrize("black", [["h8"], []], ids=["white", "black"])
def test_virtual_loss_spreads_a_batch_and_is_taken_back(black):
    search = Search(PUCT, 15, leaves=8)
    search.start(0, Board.from_stones(black), 200)
    search.step(UNIFORM)
    sizes = []
    while search.running:
        planes = search.select()
        assert len({each.tobytes() for each in planes}) == len(planes)
        sizes.append(len(planes))
        search.expand(*UNIFORM(planes))
    assert sizes[:3] == [8, 8, 8]
    assert not search.forest.edges["pending"].any()
    assert search.result(0).rows["visits"].sum() == 200


@pytest.mark.parametrize("growth", [0, 2])
def test_pure_search_is_textbook_puct(growth):
    board, tree = Board.from_stones(["c3"], size=6), {}

    def visit():
        key = tuple(board.moves)
        if key not in tree:
            (logits,), (value,) = opinionated(encode_board(board)[None])
            odds = {move: np.exp(logits[move[1] * 6 + move[0]]) for move in board.legal_moves()}
            tree[key] = [1, value, {move: odd / sum(odds.values()) for move, odd in odds.items()}]
            return value
        visits, total, priors = tree[key]
        tried = sum(prior for move, prior in priors.items() if (*key, move) in tree)

        def score(move):
            count, child_total, _ = tree.get((*key, move), (0, 0, None))
            value = -child_total / count if count else total / visits - PURE.fpu_reduction * tried**0.5
            return value + (PURE.c_puct + growth * np.log(1 + visits / 100)) * priors[move] * visits**0.5 / (1 + count)

        board.push(max(priors, key=score))
        value = -visit()
        board.pop()
        tree[key][:2] = visits + 1, total + value
        return value

    for _ in range(151):
        visit()
    rows = searched(board, replace(PURE, c_puct_growth=growth), 150, opinionated).result(0).rows
    assert rows["visits"].tolist() == [tree.get((board.point(move),), [0])[0] for move in rows["move"]]


@pytest.mark.parametrize(("moves", "considered", "simulations"), [([3, 100, 224], 3, 16), (range(1, 225), 8, 32)])
@pytest.mark.slow
def test_gumbel_agrees_with_mctx(moves, considered, simulations):
    mctx, jax = pytest.importorskip("mctx"), pytest.importorskip("jax")
    rng = np.random.default_rng(0)
    logits, worth = np.full(225, -1000, np.float32), rng.uniform(-0.1, 0.1, 225).astype(np.float32)
    logits[list(moves)] = rng.normal(size=len(moves))

    # In both searches, every line below a root move is worth what that move is worth.
    def expand(_, __, action, first):
        first, root = jax.numpy.where(first < 0, action, first), first < 0
        reward = jax.numpy.where(root, jax.numpy.asarray(worth)[first], 0)
        zeros = jax.numpy.zeros(1)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=zeros, prior_logits=jax.numpy.zeros((1, 225)), value=zeros
        ), first

    theirs = mctx.gumbel_muzero_policy(
        None,
        jax.random.key(1),
        mctx.RootFnOutput(prior_logits=logits[None], value=np.float32([0.02]), embedding=np.int32([-1])),
        expand,
        simulations,
        invalid_actions=logits[None] < -100,
        max_num_considered_actions=considered,
        qtransform=lambda tree, node: mctx.qtransform_completed_by_mix_value(
            tree, node, value_scale=0.3, rescale_values=False
        ),
    )

    search = Search(replace(PURE, root="gumbel", considered=considered, value_scale=0.3), 15)
    search.start(0, Board(), simulations)
    grid, path = search.forest.grids[0], search.batches[0].paths[0]
    search.select()
    search.expand(logits[None], np.float32([0.02]))
    search.select(leaves=0)  # Prepares the root, whose noise can then be replaced by theirs.
    search.forest.noise[0, [cell_of(grid, move) for move in range(225)]] = np.exp(
        theirs.search_tree.extra_data.root_gumbel[0]
    )
    root = search.forest.nodes[0, search.forest.heads[0].half, 0]
    untried = np.s_[0, search.forest.heads[0].half, root.moves : root.moves + root.untried]
    nodes._swap_best_to_end(search.forest.cells[untried], search.forest.priors[untried], search.forest.noise[0], True)
    while search.running:
        if not len(search.select()):
            continue
        depth, first = search.batches[0].depths[0], move_of(grid, int(path[0, CELL_AT]))
        search.expand(logits[None], np.float32([worth[first] * (-1) ** depth]))
    ours = search.result(0)
    assert ours.rows["visits"].tolist() == theirs.search_tree.summary().visit_counts[0].tolist()
    assert ours.best == theirs.action[0]
    assert np.allclose(ours.rows["policy"], theirs.action_weights[0], atol=1e-4)


@pytest.mark.parametrize("config", [SearchConfig(), PUCT, replace(PUCT, noise="everywhere")])
def test_exploration_draws_new_noise_for_each_move(config):
    board, rng = Board.from_stones(["h8"]), np.random.default_rng(0)
    assert len({best(board, config, rng=rng) for _ in range(12)}) > 4
    assert len({best(board, config) for _ in range(3)}) == 1


@pytest.mark.parametrize("noise", ["root", "everywhere"])
def test_dirichlet_noise_is_mixed_in_by_its_weight(noise):
    def mixed(board, gammas):
        drawn = gammas[[cell_at(move) for move in board.legal_moves()]]
        return 0.75 / len(drawn) + 0.25 * drawn / drawn.sum()

    board, search = Board(3), Search(replace(PURE, noise=noise, noise_alpha=2), 3)
    search.start(0, board, 1, np.random.default_rng(0))
    search.step(UNIFORM)
    first = search.forest.gammas.copy()
    search.run(UNIFORM)
    result = search.result(0)
    assert np.allclose(result.rows["prior"], mixed(board, first if noise == "everywhere" else search.forest.noise[0]))
    assert result.rows["prior"].std() > 0.005
    board.push(board.point(result.rows["move"][result.best]))
    search.start(0, board, 0)
    expected = mixed(board, search.forest.gammas) if noise == "everywhere" else 1 / 8
    assert np.allclose(search.result(0).rows["prior"], expected)


@pytest.mark.parametrize(
    ("alpha", "mean", "variance"), [(0.0, np.euler_gamma, np.pi**2 / 6), (0.15, 0.15, 0.15), (3.0, 3, 3)]
)
def test_noise_has_the_moments_of_a_gumbel_or_a_gamma(alpha, mean, variance):
    head, noise = np.zeros(1, HEAD)[0], np.full((200, CELLS), np.nan, np.float32)
    for row in noise:
        draw_noise(head, row, 22, alpha)
    drawn = noise[~np.isnan(noise)] if alpha else np.log(noise[~np.isnan(noise)])
    assert (drawn.mean(), drawn.var()) == pytest.approx((mean, variance), rel=0.05)


def minimax(board, known):
    if board.outcome:
        return 0 if board.outcome == "draw" else -1
    key = board.grid.hash
    if key not in known:
        known[key] = -1
        for move in board.legal_moves():
            board.push(move)
            known[key] = max(known[key], -minimax(board, known))
            board.pop()
    return known[key]


@pytest.mark.parametrize("config", [replace(PUCT, near=1), replace(PURE, near=1, proofs=True), SearchConfig(near=1)])
@pytest.mark.parametrize(
    ("game", "stones"), [((3, "freestyle", 3), 2), ((4, "freestyle", 4), 8), *(((6, rule, 5), 33) for rule in RULES)]
)
def test_proofs_agree_with_minimax(config, game, stones):
    rng = random.Random(0)
    for _ in range(6):
        board = reference.random_board(rng, *game[:2], stones, game[2])
        result = searched(board, config, 200_000, leaves=4).result(0)
        value = minimax(board, {})
        assert result.proven or config.root == "gumbel"
        if result.proven:
            board.push(board.point(result.rows["move"][result.best]))
            assert result.value == value == -minimax(board, {})


def test_no_loss_is_proven_before_the_far_moves_are_tried():
    config = replace(PURE, near=1, proofs=True, transpositions=True)
    rng, losses = random.Random(0), 0
    for _ in range(40):
        board = reference.random_board(rng, 5, "freestyle", 3, 3)
        search = searched(board, config, 100_000)
        result = search.result(0)
        assert result.proven
        if result.value < 0:
            assert sorted(map(board.point, result.rows["move"])) == sorted(board.legal_moves())
            losses += 1
    assert losses


def test_the_tree_is_reused_and_grows():
    board = Board.from_stones(["h8"])
    search = searched(board, simulations=1500, evaluator=opinionated)
    result = search.result(0)
    line = search.main_line(0, result.rows["move"][result.best])
    board.push(board.point(line[0]))
    search.start(0, board, 1)
    kept = search.result(0)
    assert kept.rows["visits"].sum() >= result.rows["visits"][result.best] - 1 > 50
    assert search.main_line(0, kept.rows["move"][kept.best]) == line[1:]


@BOTH_ROOTS
def test_halting_to_grow_does_not_change_a_search(config):
    for seed in range(4):
        board = reference.random_board(random.Random(seed), 9, "renju", 14)
        small, large = (searched(board, config, 300, opinionated, nodes=nodes).result(0) for nodes in (4, 8192))
        np.testing.assert_equal(small.rows.tolist(), large.rows.tolist())


def test_a_tree_is_not_reused_under_another_rule():
    stones = ["c3", "c4", "c6", "c7", "c8"], ["a1", "o1", "a15", "o15", "h15"]
    search = searched(Board.from_stones(*stones))
    assert search.result(0).value == 1
    search.start(0, Board.from_stones(*stones, rule="standard"), 1)
    assert not (search.result(0).rows["plies"] == 1).any()


def test_a_full_tree_is_pruned_and_its_search_goes_on():
    board = Board.from_stones(["h8"])
    pruned, whole = (searched(board, PUCT, 6000, opinionated, memory=memory) for memory in (1 << 20, None))
    assert 0.9 * (1 << 20) < pruned.nbytes <= 1 << 20 < whole.nbytes / 4
    assert (pruned.result(0).simulations, pruned.result(0).rows["visits"].sum()) == (6000, 6000)
    assert pruned.result(0).value == pytest.approx(whole.result(0).value, abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_pruning_keeps_proofs_and_their_main_lines(seed):
    board = reference.random_board(random.Random(seed), 4, "freestyle", 8)
    search = searched(board, replace(PUCT, vcf_nodes=0, forced_moves=False), 10**5)
    before = search.result(0)
    line = search.main_line(0, before.rows["move"][before.best])
    copy_subtree(search.forest, 0, 0, 10**6)
    after = search.result(0)
    assert (before.proven, after.proven, after.value) == (True, True, before.value)
    assert len(search.main_line(0, after.rows["move"][after.best])) == search.forest.heads[0].nodes - 1 == len(line)


def test_among_several_games_a_search_ends_when_its_memory_is_full():
    search = searched(Board.from_stones(["h8"]), simulations=10**6, memory=1 << 20, games=2)
    assert 100 < search.result(0).simulations < 10**4
    assert search.out_of_memory.tolist() == [True, False]
    assert search.nbytes <= 1 << 20


def test_games_searched_together_get_what_they_get_alone():
    boards = [reference.random_board(random.Random(seed), 9, "renju", 6) for seed in range(5)]
    together = Search(PUCT, 9, games=5)
    for game, board in enumerate(boards):
        together.start(game, board, 300)
    together.run(opinionated)
    for game, board in enumerate(boards):
        alone = searched(board, PUCT, 300, opinionated).result(0)
        assert together.result(game).rows["visits"].tolist() == alone.rows["visits"].tolist()
