"""Fair scheduling of prediction requests.

Each request size class has its own queue, limit and thread, so a large request can neither fill a
small one's queue nor block it while being tokenized. A queue runs its batches round-robin, one
bounded step at a time. No request waits for others to arrive: a batch is whatever has queued.
"""

import asyncio
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from evenhand.models.predictions import Predictions
from evenhand.serving.server.rest import RequestError

PredictionSteps = Generator[None, None, Predictions]
PredictInSteps = Callable[[list[str]], PredictionSteps]

# A text costs 1, plus 1 for each multiple of this many UTF-8 bytes.
COST_UNIT_BYTES = 280
MAX_BATCH_COST = 64
# The largest cost of each size class but the last.
SIZE_CLASS_LIMITS = (4, 64, 1024)


@dataclass(frozen=True)
class Job:
    """One request's texts and its pending result."""

    texts: list[str]
    cost: int
    result: asyncio.Future[Predictions]


@dataclass(eq=False)
class Batch:
    """Jobs that are scored together by one model version."""

    predict: PredictInSteps
    jobs: list[Job]
    steps: PredictionSteps | None = None  # None until the batch starts.


class DynamicBatcher:
    """Routes each request to the queue of its size class.

    Args:
        max_queue_cost: The limit of each queue. An empty queue accepts a request of any size.
        on_batch: Called with the text count of each batch as it starts.
    """

    def __init__(self, max_queue_cost: int, on_batch: Callable[[int], object]) -> None:
        self._max_queue_cost = max_queue_cost
        self._queues = [BatchQueue(on_batch) for _ in range(len(SIZE_CLASS_LIMITS) + 1)]

    @property
    def cost(self) -> int:
        """The total cost of the requests that are queued or being scored."""
        return sum(queue.cost for queue in self._queues)

    async def score_texts(self, predict: PredictInSteps, texts: list[str]) -> Predictions:
        """Score `texts`. Cancelling the call discards the remaining work.

        Raises:
            RequestError: 429 if the queue is full, or 500 if `predict` fails.
        """
        cost = sum(1 + len(text.encode(errors="ignore")) // COST_UNIT_BYTES for text in texts)
        queue = self._queues[bisect_left(SIZE_CLASS_LIMITS, cost)]
        if queue.cost and queue.cost + cost > self._max_queue_cost:
            raise RequestError("The server is overloaded; try again shortly", 429)
        return await queue.run_job(predict, texts, cost)

    async def process_queues(self) -> None:
        """Process the queues until cancelled."""
        await asyncio.gather(*(queue.process_batches() for queue in self._queues))


class BatchQueue:
    """The batches of one size class, and the thread that scores them."""

    def __init__(self, on_batch: Callable[[int], object]) -> None:
        self.cost = 0
        self._on_batch = on_batch
        self._batches: deque[Batch] = deque()
        self._has_batches = asyncio.Event()

    async def run_job(self, predict: PredictInSteps, texts: list[str], cost: int) -> Predictions:
        """Add `texts` to a batch for `predict`, and return their predictions."""
        job = Job(texts, cost, asyncio.get_running_loop().create_future())
        batch = self._find_or_add_batch(predict, cost)
        batch.jobs.append(job)
        self.cost += cost
        self._has_batches.set()
        try:
            return await job.result
        finally:
            self.cost -= cost
            if batch.steps is None:
                batch.jobs.remove(job)
            if job.result.cancelled() and _is_finished(batch) and batch in self._batches:
                self._batches.remove(batch)

    async def process_batches(self) -> None:
        """Run one step of each batch in turn, until cancelled."""
        with ThreadPoolExecutor(1) as executor:
            while await self._has_batches.wait():
                self._has_batches.clear()
                while self._batches:
                    await self._run_next_step(executor)

    def _find_or_add_batch(self, predict: PredictInSteps, cost: int) -> Batch:
        for batch in reversed(self._batches):
            # A request is answered by the version that accepted it.
            if batch.steps is None and batch.predict == predict:
                if sum(job.cost for job in batch.jobs) + cost <= MAX_BATCH_COST:
                    return batch
                break
        self._batches.append(Batch(predict, []))
        return self._batches[-1]

    async def _run_next_step(self, executor: ThreadPoolExecutor) -> None:
        batch = self._batches.popleft()
        if batch.steps is None:
            texts = [text for job in batch.jobs for text in job.texts]
            self._on_batch(len(texts))
            batch.steps = batch.predict(texts)
        try:
            predictions = await asyncio.wrap_future(executor.submit(_advance_steps, batch.steps))
        except Exception as error:  # Only its type, since its message may quote a text.
            failure = RequestError(f"Scoring failed with {type(error).__name__}", 500)
            for job in batch.jobs:
                if not job.result.done():
                    job.result.set_exception(failure)
            return
        if predictions is not None:
            _set_results(batch, predictions)
        elif not _is_finished(batch):
            self._batches.append(batch)


def _is_finished(batch: Batch) -> bool:
    return all(job.result.done() for job in batch.jobs)


def _advance_steps(steps: PredictionSteps) -> Predictions | None:
    """Run one step, and return the predictions if it was the last."""
    try:
        next(steps)
    except StopIteration as stop:
        predictions: Predictions = stop.value
        return predictions
    return None


def _set_results(batch: Batch, predictions: Predictions) -> None:
    start = 0
    for job in batch.jobs:
        if not job.result.done():
            job.result.set_result(predictions.get_slice(start, len(job.texts)))
        start += len(job.texts)
