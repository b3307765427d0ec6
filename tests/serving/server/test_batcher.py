import asyncio
import threading
from contextlib import asynccontextmanager

import numpy as np
import pytest

from evenhand.models.predictions import Predictions
from evenhand.serving.server.batcher import DynamicBatcher
from evenhand.serving.server.rest import RequestError

LONG_TEXT = "a" * 200_000


class EchoModel:
    """Labels each text with itself. A text that starts with `block` waits for `release`."""

    def __init__(self, step_count=1):
        self.step_count, self.steps = step_count, []
        self.blocked, self.release = threading.Event(), threading.Event()

    def predict(self, texts):
        for index in range(self.step_count):
            if index:
                yield
            self.steps.append(texts[0][:5])
            if texts[0].startswith("block"):
                self.blocked.set()
                self.release.wait()
            if texts[0] == "fail":
                raise ValueError(texts[0])
        return Predictions(texts, np.zeros((len(texts), 2)), np.zeros(len(texts)))


@asynccontextmanager
async def start_batcher(model, max_queue_cost, batch_sizes=None):
    batcher = DynamicBatcher(
        max_queue_cost, (batch_sizes if batch_sizes is not None else []).append
    )
    worker = asyncio.create_task(batcher.process_queues())
    try:
        async with asyncio.timeout(60):
            yield batcher
    finally:
        model.release.set()
        worker.cancel()


async def submit_request(batcher, model, texts):
    task = asyncio.create_task(batcher.score_texts(model.predict, texts))
    await asyncio.to_thread(model.blocked.wait, 60)
    return task


def test_queued_requests_are_batched_and_overload_is_refused():
    model, batch_sizes = EchoModel(), []

    async def run_scenario():
        async with start_batcher(model, 4, batch_sizes) as batcher:
            tasks = [await submit_request(batcher, model, [text]) for text in ("block", *"bcd")]
            with pytest.raises(RequestError, match="overloaded") as raised:
                await batcher.score_texts(model.predict, ["e"])
            model.release.set()
            return raised.value.status, [each.labels for each in await asyncio.gather(*tasks)]

    assert asyncio.run(run_scenario()) == (429, [["block"], ["b"], ["c"], ["d"]])
    assert batch_sizes == [1, 3]


@pytest.mark.parametrize("texts", [["small"], ["small"] * 64, ["a" * 20_000]], ids=range(3))
def test_smaller_request_is_answered_while_large_queue_is_full_and_blocked(texts):
    model = EchoModel()

    async def run_scenario():
        async with start_batcher(model, 1024) as batcher:
            large = await submit_request(batcher, model, ["block", *[LONG_TEXT] * 10])
            with pytest.raises(RequestError, match="overloaded"):
                await batcher.score_texts(model.predict, [LONG_TEXT] * 10)
            assert (await batcher.score_texts(model.predict, texts)).labels == texts
            assert not large.done()

    asyncio.run(run_scenario())


def test_requests_of_one_size_class_are_interleaved():
    model = EchoModel(step_count=3)

    async def run_scenario():
        async with start_batcher(model, 10_000) as batcher:
            names = ("block", "other")
            tasks = [await submit_request(batcher, model, [name, LONG_TEXT]) for name in names]
            model.release.set()
            await asyncio.gather(*tasks)

    asyncio.run(run_scenario())
    assert model.steps == ["block", "other"] * 3


def test_cancelled_requests_free_the_queue_and_run_no_further_step():
    model = EchoModel(step_count=3)

    async def run_scenario():
        async with start_batcher(model, 10_000) as batcher:
            names = ("block", "other")
            tasks = [await submit_request(batcher, model, [name, LONG_TEXT]) for name in names]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            assert batcher.cost == 0
            model.release.set()
            await batcher.score_texts(model.predict, ["later", LONG_TEXT])

    asyncio.run(run_scenario())
    assert model.steps == ["block", "later", "later", "later"]


def test_scoring_failure_hides_the_text_and_leaves_the_queue_working():
    model = EchoModel()

    async def run_scenario():
        async with start_batcher(model, 4) as batcher:
            with pytest.raises(RequestError, match=r"^Scoring failed with ValueError$"):
                await batcher.score_texts(model.predict, ["fail"])
            assert (await batcher.score_texts(model.predict, ["a"])).labels == ["a"]

    asyncio.run(run_scenario())
