"""The rules, slowly and obviously. A position is a dict from points to "black" or "white"."""

LINES = [(1, 0), (0, 1), (1, 1), (-1, 1)]


def other(colour):
    return "white" if colour == "black" else "black"


def stones_of(board):
    points = map(board.point, range(board.size**2))
    return {point: board.stone(point) for point in points if board.stone(point)}


def shifted(point, line, distance):
    return point[0] + distance * line[0], point[1] + distance * line[1]


def is_empty(stones, point, size):
    return point not in stones and 0 <= point[0] < size and 0 <= point[1] < size


def row(stones, point, line):
    """The unbroken run through a stone."""
    found = [point]
    for sign in (1, -1):
        distance = sign
        while stones.get(shifted(point, line, distance)) == stones[point]:
            found.append(shifted(point, line, distance))
            distance += sign
    return frozenset(found)


def wins(stones, point, colour, rule, connect=5):
    lengths = [len(row({**stones, point: colour}, point, line)) for line in LINES]
    exact = rule == "standard" or (rule == "renju" and colour == "black")
    return connect in lengths if exact else max(lengths) >= connect


def fours(stones, point, line, size):
    """Map each set of four black stones through `point` to the points that make it exactly five."""
    found = {}
    for distance in range(-4, 5):
        gap = shifted(point, line, distance)
        if is_empty(stones, gap, size):
            five = row({**stones, gap: "black"}, point, line)
            if len(five) == 5 and gap in five:
                found.setdefault(five - {gap}, []).append(gap)
    return found


def is_forbidden(stones, point, size):
    if wins(stones, point, "black", "renju"):
        return False
    stones = {**stones, point: "black"}
    if any(len(row(stones, point, line)) > 5 for line in LINES):
        return True
    if sum(len(fours(stones, point, line, size)) for line in LINES) > 1:
        return True
    return sum(has_real_three(stones, point, line, size) for line in LINES) > 1


def has_real_three(stones, point, line, size):
    if fours(stones, point, line, size):
        return False
    for distance in range(-3, 4):
        gap = shifted(point, line, distance)
        if is_empty(stones, gap, size):
            made = fours({**stones, gap: "black"}, point, line, size)
            straight = any(len(ends) == 2 and gap in four for four, ends in made.items())
            if straight and not wins(stones, gap, "black", "renju") and not is_forbidden(stones, gap, size):
                return True
    return False


def legal_moves(stones, colour, size, rule):
    empty = [(x, y) for y in range(size) for x in range(size) if (x, y) not in stones]
    return [p for p in empty if not (rule == "renju" and colour == "black" and is_forbidden(stones, p, size))]


def winning_moves(board, colour):
    stones = stones_of(board)
    empty = [p for p in map(board.point, range(board.size**2)) if p not in stones]
    return [p for p in empty if wins(stones, p, colour, board.rule, board.connect)]


def wins_by_fours(board, fours_left):
    """Whether the side to move wins with at most that many fours and then a five."""
    attacker = board.turn
    if winning_moves(board, attacker):
        return True
    for move in board.legal_moves() if fours_left else []:
        after = board.copy()
        after.push(move)
        if after.outcome or not (fives := winning_moves(after, attacker)) or winning_moves(after, after.turn):
            continue
        if len(fives) > 1 or not after.is_legal(fives[0]):
            return True
        after.push(fives[0])
        if not after.outcome and wins_by_fours(after, fours_left - 1):
            return True
    return False


def random_board(rng, size, rule, stones, connect=None):
    """An unfinished game of up to that many random moves."""
    from gomoku import Board

    board = Board(size, rule, connect)
    for _ in range(stones):
        board.push(rng.choice(board.legal_moves()))
        if board.outcome:
            board.pop()
    return board
