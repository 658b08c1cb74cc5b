"""Makes a microscope's noisy stack of glowing beads, cleans it, and finds the beads again.

It saves the stack, its point-spread function, and one plane before and after.
"""

import halation.ndimage as ndi
import numpy as np

random = np.random.default_rng(1)
places = np.array([(random.integers(8, 24), y, x) for y in range(20, 230, 40) for x in range(20, 350, 40)])
places[:, 1:] += random.integers(-12, 13, (len(places), 2))
beads = np.zeros((32, 240, 360), np.float32)
beads[tuple(places.T)] = 9000
haze = np.linspace(100, 250, 360)
stack = random.poisson(ndi.gaussian_filter(beads, 2) + haze).astype(np.uint16)
stack[random.random(stack.shape) < 0.001] = 4095  # Hot pixels.

clean = ndi.median_filter(stack, size=(1, 3, 3))
blobs = -ndi.gaussian_laplace(clean, sigma=2, output=np.float32)
spots = np.argwhere((blobs == ndi.maximum_filter(blobs, size=7)) & (blobs > 3))

distances = np.linalg.norm(spots[:, None] - places, axis=-1)
print(f"{len(spots)} spots; {np.sum(distances.min(axis=0) < 2)} of {len(places)} beads lie within 2 voxels of one")
np.save("stack.npy", stack)
np.save("psf.npy", ndi.gaussian_filter(np.pad([[[1.0]]], 6), 2, mode="constant"))
np.save("plane.npy", np.minimum(stack[16], 400))
np.save("blobs.npy", blobs[16].clip(0))
