"""The settings that fix the U-Net's shape. Kept apart from it so that they need no PyTorch."""

from cellmotion.core.settings import Settings


class Architecture(Settings):
    """The default is the bundled network."""

    inputs: int = 1
    outputs: int = 2
    widths: tuple[int, ...] = (16, 32, 64, 96)
    """Feature maps at each depth; every depth halves the resolution."""
    stem: int = 2
    """Blocks of stem x stem pixels enter as channels, which cuts the work by its square."""
    transposed: bool = False
    """Go up by transposed convolutions, and not by repeating pixels."""

    @property
    def stride(self) -> int:
        """Input sizes must be multiples of this."""
        return self.stem << (len(self.widths) - 1)

    @property
    def context(self) -> int:
        """How far from an output pixel the input can still affect it, rounded up to the stride."""
        reach = self.stem * (7 * 2 ** (len(self.widths) - 1) - 4)
        return -(-reach // self.stride) * self.stride
