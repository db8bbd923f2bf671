"""Work for an interpreter, whose dispatch is one indirect branch after another."""


def count_words(rounds: int) -> int:
    state = 1
    seen: dict[str, int] = {}
    for _ in range(rounds):
        state = (state * 1664525 + 1013904223) % 2**32
        word = f"{state >> 20:x}"
        seen[word] = seen.get(word, 0) + (1 if state & 256 else 2)
    return sum(count for word, count in sorted(seen.items()) if word[0] < "a")


print(count_words(60000))
