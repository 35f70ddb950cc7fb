"""The words for what happened at a stack, which every format shares."""

from redzone.model import Action, Finding, Kind, Role
from redzone.wording import sized, thread_name

# The others go by their own names.
_ACTIONS = {
    Action.TERMINATED: "could go no further",
    Action.TAKEN_SECOND: "taken second",
    Action.MADE_TO_FAIL: "allocation was made to fail, asked for",
    Action.REFERENCED: "a reference was last taken",
    Action.UNKNOWN: "",
}
_OBJECT_VERBS = {"freed": "destroyed", "allocated": "created"}


def role_words(role: Role) -> str:
    """Such as "opened", or "rwlock 'table' taken for reading"."""
    subject = role.subject if role.size is None else sized(role.size)
    words = (subject, _ACTIONS.get(role.action, role.action.value))
    return " ".join(filter(None, words)) + mode_words(role)


def mode_words(role: Role | None) -> str:
    """To follow a verb."""
    return f" for {role.mode}" if role and role.mode else ""


def stack_title(finding: Finding, name: str) -> str:
    """Such as "freed by realloc on thread 2"."""
    stack = finding.stacks[name]
    if _is_declaration(finding, name):
        return stack_verb(finding, name)
    preposition = "in" if name == "error" and not stack.role else "by"
    has_call = stack.call and not _is_of_object(finding, name)
    call = f" {preposition} {stack.call}" if has_call else ""
    thread = f" on {thread_name(stack.thread)}" if stack.thread else ""
    return f"{stack_verb(finding, name)}{call}{thread}"


def stack_verb(finding: Finding, name: str) -> str:
    if _is_declaration(finding, name):
        return "declared"
    if role := finding.stacks[name].role:
        return role_words(role)
    if name == "error":
        return "noticed" if finding.noticed_late else "happened"
    return _OBJECT_VERBS[name] if _is_of_object(finding, name) else name


def _is_declaration(finding: Finding, name: str) -> bool:
    return name == "allocated" and bool(finding.block and finding.block.variable)


def _is_of_object(finding: Finding, name: str) -> bool:
    return finding.kind is Kind.ZOMBIE and name in _OBJECT_VERBS
