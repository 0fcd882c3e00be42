from mendcode.api.daemon import Context, Method, Registry
from mendcode.features.git_actions import pull_requests, pushing
from mendcode.features.git_actions.contract import OpenPullRequest, PlanPullRequest, PlanPush, Push, PushPlan


def register(registry: Registry) -> None:
    registry.method(Method("git.planPush", PlanPush, _plan_push))
    registry.method(Method("git.push", Push, pushing.push, mutates=True))
    registry.method(Method("git.planPullRequest", PlanPullRequest, pull_requests.plan_pull_request))
    registry.method(Method("git.openPullRequest", OpenPullRequest, pull_requests.open_pull_request, mutates=True))


async def _plan_push(context: Context, params: PlanPush) -> PushPlan:
    return await pushing.planned(context, params.get("remote", ""))
