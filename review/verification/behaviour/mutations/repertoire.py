"""Collects the arguments and steps of the seeds, so that other scenarios can borrow them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from review.languages.scenarios.scenario import Imports, Opening, Pieces, Role, Scenario
from review.languages.scenarios.support import ScenarioSource

_LONGEST_BORROWED = 300
_LONGEST_SEQUEL = 8
_ANY_CALLEE = ""


class Repertoire:
    def __init__(self, source: ScenarioSource, seeds: Iterable[Scenario]) -> None:
        self._source = source
        self._arguments: dict[str, dict[str, Pieces]] = defaultdict(lambda: defaultdict(dict))
        """The values that are known to suit each parameter, by callee and then by parameter."""
        self.steps: dict[str, Pieces] = defaultdict(dict)
        """The steps that use each variable, and no other."""
        self.looks: dict[str, list[str]] = defaultdict(list)
        """Those of them that have nothing to vary, as often as the seeds have them."""
        self.sequels: dict[str, list[Scenario]] = defaultdict(list)
        """What each seed goes on to do after it has made a variable, by the variable's name."""
        self.values: list[object] = []
        self._declared = source.declared()
        for role, texts in self._declared.items():
            self._add_argument(role, dict.fromkeys(texts, ()))
        for seed in seeds:
            if not seed.is_guessed:
                self._learn(seed)
                self._learn_sequels(seed)

    def arguments(self, role: Role) -> Pieces:
        return self._arguments[role.callee].get(role.parameter, {})

    def is_declared(self, role: Role, text: str) -> bool:
        return text in self._declared.get(role, ())

    def options(self, opening: Opening, named: Collection[str]) -> dict[str, Pieces]:
        """Return the options that a call lacks. Those that are `named` get any callee's values."""
        options = dict(self._arguments[opening.callee])
        for name, values in self._arguments[_ANY_CALLEE].items():
            if name in named and (opening.takes_any or name in options):
                options[name] = values
        return {
            name: values
            for name, values in options.items()
            if values and name not in opening.given and not name.isdecimal()
        }

    def _learn(self, seed: Scenario) -> None:
        imports = dict(seed.imports)

        def needed(names: Iterable[str]) -> Imports:
            return tuple((name, imports[name]) for name in sorted(names) if name in imports)

        for step in seed.steps:
            parts = self._source.parts(step)
            for slot in parts.slots:
                self.values.append(slot.value)
                text = step[slot.start : slot.end]
                if slot.role and slot.names <= imports.keys() and len(text) < _LONGEST_BORROWED:
                    self._add_argument(slot.role, {text: needed(slot.names)})
            variables = parts.uses - imports.keys()
            if len(variables) == 1 and not parts.binds and len(step) < _LONGEST_BORROWED:
                self.steps[min(variables)][step] = needed(parts.uses)
                if not parts.slots:
                    self.looks[min(variables)].append(step)

    def _learn_sequels(self, seed: Scenario) -> None:
        imported = {name for name, _ in seed.imports}
        for index, step in enumerate(seed.steps):
            for name in self._source.parts(step).binds:
                known = {name, *imported}
                sequel = []
                is_used = False
                for later in seed.steps[index + 1 : index + 1 + _LONGEST_SEQUEL]:
                    parts = self._source.parts(later)
                    if name in parts.binds:
                        break
                    if parts.uses <= known:
                        known |= parts.binds
                        is_used = is_used or (name in parts.uses and later != name)
                        sequel.append(later)
                if is_used:
                    self.sequels[name].append(seed.with_steps(sequel))

    def _add_argument(self, role: Role, values: Pieces) -> None:
        self._arguments[role.callee][role.parameter] |= values
        self._arguments[_ANY_CALLEE][role.parameter] |= values
