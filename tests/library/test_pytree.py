import jax
import pytest

import rbmjax


class Marked(rbmjax.PyTree):
    size: int = rbmjax.static(3)
    count: int = 4


def test_a_field_is_static_only_where_it_or_a_base_class_marks_it():
    class Larger(Marked):
        size: int = 5

    assert jax.tree.leaves(Larger()) == [4]
    assert jax.jit(lambda node: node.replace(count=node.count + node.size))(Larger()).count == 9


def test_unmarked_text_is_refused_with_the_remedy():
    class Named(rbmjax.PyTree):
        name: str = "mine"

    with pytest.raises(rbmjax.InputError, match=r"name holds text.*rbmjax\.static\(\)"):
        Named()
