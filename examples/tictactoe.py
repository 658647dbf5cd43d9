"""Learn who has won from the 958 boards on which a game of tic-tac-toe can end.

python examples/tictactoe.py
"""

import random

import learner

SQUARES = [
    f"{row}-{column}"
    for row in ("top", "middle", "bottom")
    for column in ("left", "centre", "right")
]
LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


def has_won(board, player):
    return any(all(board[square] == player for square in line) for line in LINES)


def endgames():
    """Every board on which a game ends, when x moves first."""
    playing, ended = {"-" * 9}, set()
    for player in "xoxoxoxox":
        boards = {b[:at] + player + b[at + 1 :] for b in playing for at in range(9) if b[at] == "-"}
        playing = {board for board in boards if "-" in board and not has_won(board, player)}
        ended |= boards - playing
    return sorted(ended)


boards = endgames()
random.Random(0).shuffle(boards)
rows = [dict(zip(SQUARES, board, strict=True)) for board in boards]
labels = ["x wins" if has_won(board, "x") else "x does not win" for board in boards]

print(learner.fit(rows, labels))

model = learner.fit(rows[:800], labels[:800])
right = sum(model.predict(rows[800:]) == labels[800:])
print(f"\nA graph learned from only 800 boards is right on {right} of the other {len(rows) - 800}.")
