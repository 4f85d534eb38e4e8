"""Renaming parameters and local variables, by scope.

A language is a tree-sitter query with these captures:
  scope    a node that confines the names bound in it; a `members` scope binds no locals
  bind     a name bound in the nearest scope; `hoist` passes over `expression` scopes
  late     a declaration whose names are visible only after it
  outer    a node that belongs to the scope around its nearest one
  use      an occurrence of a name, unless it is also `keep`
  free     a name that its scope leaves alone
  keyword  an argument named after a parameter of the function called
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node, Query, QueryCursor

from gtcw.evaluate.edits.splicing import splice
from gtcw.evaluate.tasks import Program
from gtcw.evaluate.trees import grammar, parse

_C = """
[(function_definition) (compound_statement) (for_statement)] @scope
[(identifier) (type_identifier)] @use
(declaration declarator: (identifier) @bind)
(init_declarator declarator: (identifier) @bind)
(parameter_declaration declarator: (identifier) @bind)
(pointer_declarator declarator: (identifier) @bind)
(array_declarator declarator: (identifier) @bind)
"""
QUERIES = {
    "python": """
        [(function_definition) (lambda)] @scope
        [(list_comprehension) (set_comprehension) (dictionary_comprehension) (generator_expression)]
            @scope @expression
        (class_definition) @scope @members
        (identifier) @use
        (parameters (identifier) @bind) (lambda_parameters (identifier) @bind)
        (typed_parameter . (identifier) @bind)
        (default_parameter name: (identifier) @bind value: (_) @outer)
        (typed_default_parameter name: (identifier) @bind type: (_) @outer value: (_) @outer)
        (typed_parameter type: (_) @outer)
        (function_definition name: (identifier) @bind @outer)
        (function_definition return_type: (_) @outer)
        (assignment left: (identifier) @bind)
        (for_statement left: (identifier) @bind) (for_in_clause left: (identifier) @bind)
        (pattern_list (identifier) @bind) (tuple_pattern (identifier) @bind) (list_pattern (identifier) @bind)
        (list_splat_pattern (identifier) @bind) (dictionary_splat_pattern (identifier) @bind)
        (as_pattern_target (identifier) @bind)
        (named_expression name: (identifier) @bind @hoist)
        (global_statement (identifier) @free)
        (dotted_name . (identifier) @free) (aliased_import alias: (identifier) @free)
        (dotted_name (identifier) @keep)
        (attribute attribute: (identifier) @keep)
        (keyword_argument name: (identifier) @keep)
        (call function: (identifier)
            arguments: (argument_list (keyword_argument name: (identifier) @keyword)))
    """,
    "c": _C,
    "cpp": _C
    + """
        [(for_range_loop) (lambda_expression) (catch_clause)] @scope
        (reference_declarator (identifier) @bind)
        (optional_parameter_declaration declarator: (identifier) @bind)
        (for_range_loop declarator: (identifier) @bind)
        (structured_binding_declarator (identifier) @bind)
        (compound_statement (declaration declarator: (function_declarator declarator: (identifier) @bind)))
        (qualified_identifier name: (_) @keep)
        (qualified_identifier name: (template_type name: (_) @keep))
    """,
    "java": """
        [(method_declaration) (constructor_declaration) (lambda_expression) (block) (for_statement)
         (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope
        (record_declaration) @scope @members
        (identifier) @use
        (formal_parameter name: (identifier) @bind) (catch_formal_parameter name: (identifier) @bind)
        (spread_parameter (variable_declarator name: (identifier) @bind))
        (local_variable_declaration (variable_declarator name: (identifier) @bind))
        (enhanced_for_statement name: (identifier) @bind) (resource name: (identifier) @bind)
        (lambda_expression parameters: (identifier) @bind) (inferred_parameters (identifier) @bind)
        (instanceof_expression name: (identifier) @bind)
        (method_invocation name: (identifier) @keep) (method_declaration name: (identifier) @keep)
        (field_access field: (identifier) @keep) (method_reference "::" (identifier) @keep)
    """,
    "go": """
        [(function_declaration) (method_declaration) (func_literal) (block) (for_statement) (if_statement)
         (expression_switch_statement) (type_switch_statement) (expression_case) (type_case) (default_case)]
            @scope
        (identifier) @use
        (parameter_declaration name: (identifier) @bind)
        (variadic_parameter_declaration name: (identifier) @bind)
        [(var_spec) (const_spec) (short_var_declaration) (range_clause)] @late
        (var_spec name: (identifier) @bind) (const_spec name: (identifier) @bind)
        (short_var_declaration left: (expression_list (identifier) @bind))
        (range_clause left: (expression_list (identifier) @bind) ":=")
        (type_switch_statement alias: (expression_list (identifier) @bind))
        (composite_literal type: [(type_identifier) (qualified_type) (struct_type)]
            body: (literal_value (keyed_element . (literal_element (identifier) @keep))))
    """,
}
_CONVENTIONAL = (b"_", b"self", b"cls")
# Ordinary words, since numbered names would repeat between programs and so dilute less than real ones.
_NAMES = """
    amount anchor answer batch bucket budget cell chunk column content cursor datum depth detail digit edge
    element entry extent factor figure focus fragment gap group head height holder item label layer leaf
    length level limit marker measure member middle node number origin outcome output pair part piece pivot
    place point portion position probe quantity quota rank rest row sample score segment series slot source
    spot stage state step stock store subject symbol tail tally target term text token total track unit
    weight width window word
"""


@cache
def _query(language: str) -> Query:
    return Query(grammar(language), QUERIES[language])


def local_names(program: Program, language: str) -> list[Node]:
    """Every occurrence of a parameter or local variable."""
    found = QueryCursor(_query(language)).captures(parse(program.text.encode(), language))
    return list(_local_occurrences(defaultdict(set, {k: set(v) for k, v in found.items()}), language))


def rename_locals(program: Program, language: str, share: float = 1.0, seed: int = 0) -> Program:
    """Give `share` of the local names new ones, which occur nowhere else in the program."""
    occurrences = local_names(program, language)
    chance = random.Random(f"{seed} {program.text}")
    old = sorted({node.text or b"" for node in occurrences})
    chosen = chance.sample(old, round(share * len(old)))
    new = dict(zip(chosen, fresh_names(program.text, chance), strict=False))
    return splice(program, [(n.start_byte, n.end_byte, new[n.text]) for n in occurrences if n.text in new])


def _local_occurrences(captured: dict[str, set[Node]], language: str) -> Iterator[Node]:
    def scopes_of(name: Node) -> list[Node]:
        scopes, skip = [], False
        for node in _ancestry(name):
            if node in captured["scope"]:
                scopes += (
                    [] if skip or (name in captured["hoist"] and node in captured["expression"]) else [node]
                )
                skip = False
            skip |= node in captured["outer"]
        return scopes

    # Where each scope's name becomes visible, or None if it is no local there.
    visible: dict[tuple[Node, bytes | None], int | None] = {}
    for name in sorted(captured["bind"], key=lambda node: -node.start_byte):
        for scope in scopes_of(name)[:1]:
            late = [node.end_byte for node in _ancestry(name)[:3] if node in captured["late"]]
            start = 0 if language == "python" else min(late, default=name.start_byte)
            visible[scope, name.text] = None if scope in captured["members"] else start
    for name in captured["free"]:
        visible.update({(scope, name.text): None for scope in scopes_of(name)[:1]})

    for name in captured["use"] - captured["keep"]:
        for depth, scope in enumerate(scopes_of(name)):
            if (scope, name.text) not in visible or (depth and scope in captured["members"]):
                continue
            since = visible[scope, name.text]
            if since is None or name.text in _CONVENTIONAL:
                break
            if since <= name.start_byte or name in captured["bind"]:
                yield name
                break

    parameters = {
        (function.text, text)
        for (scope, text), since in visible.items()
        if since is not None and (function := scope.child_by_field_name("name"))
    }
    for name in captured["keyword"]:
        if (_ancestry(name)[3].children[0].text, name.text) in parameters:
            yield name


def _ancestry(node: Node) -> list[Node]:
    line = [node]
    while parent := line[-1].parent:
        line.append(parent)
    return line


def fresh_names(text: str, chance: random.Random) -> Iterator[bytes]:
    taken, words, suffix = set(re.findall(r"\w+", text)), _NAMES.split(), 1
    while True:
        for word in chance.sample(words, len(words)):
            if (name := word if suffix == 1 else f"{word}{suffix}") not in taken:
                yield name.encode()
        suffix += 1
