from critic.rate_limit import RateLimiter
from shared.results.review import ReviewFailure


def test_three_calls_at_once_and_then_one_per_tick():
    limiter, now, times = RateLimiter(), 1000.0, []
    for _ in range(6):
        now = max(now, limiter.next_call())
        limiter.record_call(now)
        times.append(now - 1000)
    assert times == [0, 0, 0, 10, 20, 30]


def test_retries_back_off_to_thirty_seconds():
    limiter, waits = RateLimiter(), []
    for _ in range(8):
        limiter.record_failure({"a.py": "1"}, ReviewFailure("down"), 0.0)
        waits.append(limiter.retries["a.py"].due)
    assert waits == [1, 2, 4, 8, 16, 30, 30, 30]


def test_attempts_that_cost_tokens_back_off_to_an_hour_until_the_file_changes():
    limiter, waits = RateLimiter(), []
    for _ in range(9):
        limiter.record_failure({"a.py": "1"}, ReviewFailure("no answer", paid=True), 0.0)
        waits.append(limiter.retry("a.py", "1").due)
    assert waits == [1, 2, 4, 16, 64, 256, 1024, 3600, 3600]
    assert limiter.retry("a.py", "2").due == 30


def test_files_that_used_up_the_allowance_together_are_each_tried_alone():
    limiter, used_up = (
        RateLimiter(),
        ReviewFailure("cut off", content=True, paid=True, exhausted=True),
    )
    limiter.record_failure({"a.py": "1", "b.py": "2"}, used_up, 0.0)
    assert not limiter.retry("a.py", "1").is_futile
    limiter.record_failure({"a.py": "1"}, used_up, 0.0)
    assert limiter.retry("a.py", "1").is_futile
    assert not limiter.retry("a.py", "3").is_futile
