"""Packs 26 circles into the unit square, so that the sum of their radii is large."""

COUNT = 26


# EVOLVE-BLOCK-START
def pack():
    """Equal circles on the smallest square grid that holds them all."""
    side = 1
    while side * side < COUNT:
        side += 1
    radius = 0.5 / side
    return [
        ((2 * (cell % side) + 1) * radius, (2 * (cell // side) + 1) * radius, radius)
        for cell in range(COUNT)
    ]


# EVOLVE-BLOCK-END

if __name__ == "__main__":
    for x, y, radius in pack():
        print(float(x), float(y), float(radius))
