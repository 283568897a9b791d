"""Records which parts of a user's templates are evaluated, by marking them as Jinja compiles."""

from jinja2 import Environment, Undefined, nodes, pass_context
from jinja2.defaults import DEFAULT_FILTERS
from jinja2.visitor import NodeTransformer


class TemplateCoverage:
    """Tracks every variable, attribute and item that is read, and every piece of output."""

    def __init__(self, monkeypatch):
        self.parts, self.reached, self.templates = set(), set(), set()
        generate = Environment._generate

        def marking(environment, source, name, filename, **options):
            if name and not filename:  # a bundled template has a file; a user's is stored text
                self.templates.add(name)
                source = _Marker(name, self.parts).visit(source)
                source.set_environment(environment)
            return generate(environment, source, name, filename, **options)

        monkeypatch.setattr(Environment, "_generate", marking)
        monkeypatch.setitem(DEFAULT_FILTERS, "reached", self._reach)

    def missed(self):
        return sorted(self.parts - self.reached)

    @pass_context  # or Jinja would call it on constants as it compiles
    def _reach(self, context, value, part):
        if isinstance(value, Undefined):
            value._fail_with_undefined_error()
        self.reached.add(part)
        return value


class _Marker(NodeTransformer):
    def __init__(self, template, parts):
        self.template, self.parts, self.count = template, parts, 0

    def visit_Name(self, node):
        return self._marked(node, node.name) if node.ctx == "load" else node

    def visit_Getattr(self, node):
        return self._marked(self.generic_visit(node), f".{node.attr}")

    def visit_Getitem(self, node):
        return self._marked(self.generic_visit(node), "[]")

    def visit_Output(self, node):
        mark = self._marked(nodes.Const("", lineno=node.lineno), "output")
        return [nodes.ExprStmt(mark, lineno=node.lineno), self.generic_visit(node)]

    def _marked(self, node, label):
        self.count += 1
        self.parts.add(part := f"{self.template}, line {node.lineno}: {label} (#{self.count})")
        return nodes.Filter(
            node, "reached", [nodes.Const(part)], [], None, None, lineno=node.lineno
        )
