"""Sliding the network along a stream of sound, to give each slot a voice and a whistle logit."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from barnowl.records import AUDIO_RATE_HZ, Floats, Sound
from barnowl_onboard.inference import Network
from barnowl_onboard.sound import features
from barnowl_onboard.sound.features import BLOCK_SAMPLES, HOP_SAMPLES, SLOT_SAMPLES, WINDOW_BLOCKS, WINDOW_SLOTS, Powers

SLOT_S = SLOT_SAMPLES / AUDIO_RATE_HZ
BLOCK_SLOTS = features.BLOCK_FRAMES // features.SLOT_FRAMES
# The window moves a block at a time. A slot's logits are the mean over the windows that hold it at these places:
# late enough to keep the delay near a second, but not at the very edge.
FIRST_USED_SLOT, LAST_USED_SLOT = 8, 13
KEPT_BLOCKS = 64


class SlotScorer:
    """For one unbroken run of sound."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._unframed = np.zeros(0, np.float32)
        self._window = np.zeros((0, features.BANDS), np.float32)
        self._earlier = np.zeros((0, features.BANDS), np.float32)
        self._sums, self._votes = np.zeros((WINDOW_SLOTS, 2)), np.zeros((WINDOW_SLOTS, 1))
        self._newest = np.zeros((WINDOW_SLOTS, 2), np.float32)
        self._spectra: deque[Powers] = deque(maxlen=KEPT_BLOCKS)
        self._blocks = 0
        self.sample_count = 0

    def feed(self, samples: Sound) -> Iterator[Floats]:
        """The logits of each slot in turn, as soon as they are settled."""
        self.sample_count += len(samples)
        self._unframed = np.concatenate([self._unframed, samples], dtype=np.float32)
        while len(self._unframed) >= BLOCK_SAMPLES + HOP_SAMPLES:
            yield from self._step()

    def finish(self) -> Iterator[Floats]:
        """The slots that are left. Silence fills the last block, and the window of a very short recording."""
        if not self.sample_count:
            return
        settled = max(self._blocks - WINDOW_BLOCKS, -1) * BLOCK_SLOTS + FIRST_USED_SLOT + BLOCK_SLOTS
        wanted = -(-self.sample_count // SLOT_SAMPLES) - (settled if self._blocks >= WINDOW_BLOCKS else 0)
        blocks_left = max(WINDOW_BLOCKS - self._blocks, 1)
        self._unframed = np.pad(self._unframed, (0, blocks_left * BLOCK_SAMPLES + HOP_SAMPLES - len(self._unframed)))
        logits = [slot for _ in range(blocks_left) for slot in self._step()]
        rest = slice(FIRST_USED_SLOT + BLOCK_SLOTS, None)
        logits += list(np.where(self._votes > 0, self._sums / np.maximum(self._votes, 1), self._newest)[rest])
        yield from logits[:wanted]

    def recent_spectra(self) -> tuple[int, Powers]:
        """The number of the oldest frame that is kept, and the frames from it on at full resolution."""
        return (self._blocks - len(self._spectra)) * features.BLOCK_FRAMES, np.concatenate(self._spectra)

    def _step(self) -> Floats:
        spectra = features.frame_powers(
            np.nan_to_num(self._unframed[: BLOCK_SAMPLES + HOP_SAMPLES], posinf=0, neginf=0)
        )
        self._unframed = self._unframed[BLOCK_SAMPLES:]
        self._spectra.append(spectra)
        self._blocks += 1
        if self._blocks > WINDOW_BLOCKS:
            leaving, self._window = np.split(self._window, [features.BLOCK_FRAMES])
            self._earlier = np.concatenate([self._earlier[-features.HISTORY_BLOCKS :], features.block_means(leaving)])
        self._window = np.concatenate([self._window, features.band_powers(spectra)])
        if self._blocks < WINDOW_BLOCKS:
            return np.zeros((0, 2))
        self._newest = self._network.run(features.network_input(self._window, self._earlier)[None])[0].reshape(-1, 2)
        first = 0 if self._blocks == WINDOW_BLOCKS else FIRST_USED_SLOT
        for tally, new in ((self._sums, self._newest), (self._votes, np.ones((WINDOW_SLOTS, 1)))):
            tally[:-BLOCK_SLOTS] = tally[BLOCK_SLOTS:]
            tally[first : LAST_USED_SLOT + 1] += new[first : LAST_USED_SLOT + 1]
        settled = slice(first, FIRST_USED_SLOT + BLOCK_SLOTS)
        return self._sums[settled] / self._votes[settled]


def score_slots(network: Network, sound: Sound) -> Floats:
    """(slots, 2) for a whole recording."""
    scorer = SlotScorer(network)
    return np.array([*scorer.feed(sound), *scorer.finish()])
