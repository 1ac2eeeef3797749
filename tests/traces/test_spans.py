import pytest

from trueplumb.traces.spans import _value


@pytest.mark.parametrize(("values", "read"), [(7, []), (True, []), ([{"intValue": "7"}], [7])])
def test_an_array_holds_only_what_a_list_gives(values, read):
    assert _value({"arrayValue": {"values": values}}) == read
