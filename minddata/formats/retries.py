"""How long to wait for a web server, and when to ask it again. The clients of other stores have their own rules."""

import contextlib
import email.utils
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import tenacity

from minddata.formats.storage import Result

TRIES = 8
FIRST_WAIT_SECONDS = 0.5
"""Each later wait is twice as long, so all of them take about a minute."""
TOTAL_WAIT_SECONDS = 600
"""The limit on all waits together, which only a server's Retry-After can reach.

It covers two of the five-minute periods over which the Hugging Face Hub limits requests.
"""
SILENT_SECONDS = 60
BRIEF_TRIES = 3
"""The tries for one URL of a table. A few are enough, because a later run can try again."""

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_BROKEN_CONNECTIONS = (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError, TimeoutError)


def session_options() -> dict[str, Any]:
    """Options for an aiohttp session. By default it ignores proxy variables, and ends any download after 300 s."""
    # Only `connect` covers a silent proxy. It also counts the wait for a free connection, so it is longer.
    timeout = aiohttp.ClientTimeout(connect=5 * SILENT_SECONDS, sock_connect=SILENT_SECONDS, sock_read=SILENT_SECONDS)
    return {"trust_env": True, "timeout": timeout}


class Retries:
    """Retries the requests to one server, and remembers whether that server has ever answered."""

    def __init__(self) -> None:
        self._has_answered = False

    def run(self, request: Callable[[], Result]) -> Result:
        """Make the request, with retries.

        A temporary failure that outlasts all tries becomes a `ConnectionError`, so that no job takes it for a bad file.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(self._may_pass),
            wait=_seconds_to_wait,
            stop=lambda state: (
                state.attempt_number >= TRIES or state.idle_for + state.upcoming_sleep > TOTAL_WAIT_SECONDS
            ),
            retry_error_callback=_give_up,
        )
        try:
            result: Result = retrying(request)
        except aiohttp.ClientResponseError as error:
            raise OSError(_status(error)) from None
        self._has_answered = True
        return result

    def _may_pass(self, error: BaseException) -> bool:
        return _may_pass(error, has_answered=self._has_answered)


async def briefly(request: Callable[[], Awaitable[Result]], seconds: float) -> Result:
    """Try a request a few times, as long as the waits end within `seconds`. The last error is raised unchanged."""

    async def attempt() -> Result:  # Tenacity awaits only functions that are declared async.
        return await request()

    stop = tenacity.stop_after_attempt(BRIEF_TRIES) | tenacity.stop_before_delay(seconds)
    may_pass = tenacity.retry_if_exception(_may_pass)
    return await tenacity.AsyncRetrying(retry=may_pass, wait=_seconds_to_wait, stop=stop, reraise=True)(attempt)


def _may_pass(error: BaseException, *, has_answered: bool = False) -> bool:
    error = _client_error(error)
    if isinstance(error, aiohttp.ClientResponseError):
        return error.status in _PASSING_STATUSES
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return has_answered  # Before the first answer, this is most likely a mistyped address or a dead host.
    return isinstance(error, _BROKEN_CONNECTIONS)


def _client_error(error: BaseException) -> BaseException:
    """The aiohttp error behind this one, if any. fsspec wraps those errors, some of them as a missing file."""
    return error.__cause__ if isinstance(error.__cause__, aiohttp.ClientError) else error


def _last_error(state: tenacity.RetryCallState) -> BaseException:
    error = state.outcome and state.outcome.exception()
    assert error
    return _client_error(error)


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    # The random part keeps the many requests that failed together from coming back together.
    backing_off = tenacity.wait_exponential(FIRST_WAIT_SECONDS) + tenacity.wait_random(0, FIRST_WAIT_SECONDS)
    return max(backing_off(state), _retry_after(_last_error(state)))


def _retry_after(error: BaseException) -> float:
    """The seconds that the server's Retry-After header asks us to wait, or 0. The header holds seconds or a date."""
    if isinstance(error, aiohttp.ClientResponseError) and error.headers:
        if (value := error.headers.get("Retry-After", "")).isdecimal():
            return float(value)
        with contextlib.suppress(ValueError, OverflowError):
            return email.utils.parsedate_to_datetime(value).timestamp() - time.time()
    return 0


def _status(error: aiohttp.ClientResponseError) -> str:
    source = "the proxy answers " if isinstance(error, aiohttp.ClientHttpProxyError) else ""
    return f"{source}{error.status} {error.message}"


def _give_up(state: tenacity.RetryCallState) -> None:
    error, when = _last_error(state), "later"
    if isinstance(error, aiohttp.ClientResponseError):
        cause = _status(error)
    else:
        cause = "the server is silent" if isinstance(error, TimeoutError) else f"the connection failed: {error}"
    if (seconds := _retry_after(error)) > 0:
        when = f"in {seconds:,.0f} s, as the server asks"
    raise ConnectionError(f"{cause} (asked {state.attempt_number} time(s)). Try again {when}.")
