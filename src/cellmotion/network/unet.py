"""The one U-Net. Importing this module needs PyTorch."""

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from cellmotion.network.architecture import Architecture

_PRIOR_LOGIT = -4.0  # most pixels are background, and starting there saves the first steps


def _block(inputs: int, width: int, normalise: bool) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, width):
        norm = nn.BatchNorm2d(width) if normalise else nn.Identity()
        layers += [nn.Conv2d(channels, width, 3, padding=1, bias=not normalise), norm, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _rise(inputs: int, width: int, transposed: bool) -> nn.Module:
    if transposed:
        return nn.ConvTranspose2d(inputs, width, 2, stride=2)
    return nn.Sequential(nn.Conv2d(inputs, width, 1), nn.Upsample(scale_factor=2))


class UNet(nn.Module):
    """Maps (batch, inputs, y, x) to (batch, outputs, y, x). Output 0 is a logit.

    `normalise` adds batch normalisation, which speeds up training from scratch.
    """

    def __init__(self, architecture: Architecture, normalise: bool = False) -> None:
        super().__init__()
        self.architecture = architecture
        widths, stem = architecture.widths, architecture.stem
        # A strided convolution sees what a pixel-unshuffle would show it, without moving any data.
        self.stem = nn.Conv2d(architecture.inputs, widths[0], 3 * stem, stem, stem) if stem > 1 else nn.Identity()
        before = (widths[0] if stem > 1 else architecture.inputs, *widths[:-1])
        self.down = nn.ModuleList(_block(a, b, normalise) for a, b in zip(before, widths, strict=True))
        self.rise = nn.ModuleList(
            _rise(a, b, architecture.transposed) for a, b in zip(widths[1:], widths, strict=False)
        )
        self.up = nn.ModuleList(_block(2 * width, width, normalise) for width in widths[:-1])
        self.head = nn.Conv2d(widths[0], architecture.outputs * stem**2, 1)
        for name, weight in self.named_parameters():
            if name.startswith(("down", "up")) and weight.ndim == 4:  # He et al. (2015): signals keep their size
                nn.init.kaiming_normal_(weight, nonlinearity="relu")
        nn.init.constant_(self.head.bias[: stem**2], _PRIOR_LOGIT)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        maps, skips = self.stem(image), []
        for depth, block in enumerate(self.down):
            maps = block(nn.functional.max_pool2d(maps, 2) if depth else maps)
            skips.append(maps)
        for rise, block, skip in reversed(list(zip(self.rise, self.up, skips, strict=False))):
            maps = block(torch.cat([rise(maps), skip], 1))
        return nn.functional.pixel_shuffle(self.head(maps), self.architecture.stem)

    def fold_normalisation(self) -> None:
        """Merge each batch normalisation into its convolution, leaving the plain network."""
        self.eval()
        for block in (*self.down, *self.up):
            for k in (0, 3):
                if isinstance(block[k + 1], nn.BatchNorm2d):
                    block[k], block[k + 1] = fuse_conv_bn_eval(block[k], block[k + 1]), nn.Identity()
