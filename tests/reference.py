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
    stones = {**stones, point: colour}
    overline_wins = rule in ("freestyle", "caro_overline") or (rule == "renju" and colour == "white")
    for line in LINES:
        found = row(stones, point, line)
        if len(found) > connect and overline_wins:
            return True
        if len(found) == connect and not (rule in ("caro", "caro_overline") and is_shut(stones, found, line)):
            return True
    return False


def is_shut(stones, found, line):
    """Whether both points beyond the ends of a row hold stones, which can only be the enemy's."""
    ends = {shifted(point, line, sign) for point in found for sign in (1, -1)} - found
    return all(end in stones for end in ends)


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


def blocks(board):
    """The legal moves after which none of the opponent's winning moves is left."""
    stones, attacker = stones_of(board), other(board.turn)
    fives = winning_moves(board, attacker)
    return [
        move
        for move in (board.legal_moves() if fives else [])
        if not any(
            p != move and wins({**stones, move: board.turn}, p, attacker, board.rule, board.connect) for p in fives
        )
    ]


def _wins_after(board, block, fours_left):
    board = board.copy()
    board.push(block)
    return not board.outcome and wins_by_fours(board, fours_left)


def wins_by_fours(board, fours_left):
    """Whether the side to move wins with at most that many fours and then a five."""
    attacker = board.turn
    if winning_moves(board, attacker):
        return True
    for move in board.legal_moves() if fours_left else []:
        after = board.copy()
        after.push(move)
        if after.outcome or not winning_moves(after, attacker) or winning_moves(after, after.turn):
            continue
        if all(_wins_after(after, block, fours_left - 1) for block in blocks(after)):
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
