from api.console.posting.merging import fields_in, merge


def test_a_field_that_was_left_alone_takes_the_newer_value():
    was = {"status": "ACTIVE", "phone": ""}
    taken, (found,) = merge(was, was | {"phone": "+44"}, was | {"status": "INACTIVE"})
    assert taken == {"status": "INACTIVE"}
    assert (found.name, found.was, found.now) == ("status", "ACTIVE", "INACTIVE")
    assert not found.contested


def test_a_field_that_both_changed_keeps_what_was_typed_and_is_contested():
    taken, (found,) = merge({"name": "Eve"}, {"name": "Eva"}, {"name": "Evie"})
    assert (taken, found.contested) == ({}, True)


def test_a_form_that_is_posted_twice_undoes_nothing():
    assert merge({"name": "Eve"}, {"name": "Eva"}, {"name": "Eva"}) == ({}, [])


def test_what_a_browser_changes_on_its_own_is_no_edit():
    was = {"body": "a\r\nb ", "days[]": ["TUE", "MON"]}
    now = {"body": "c", "days[]": []}
    assert merge(was, {"body": "a\nb", "days[]": ["", "MON", "TUE"]}, now)[0] == now


def test_rows_are_never_mixed_since_they_may_have_moved():
    was = {"roles.0.role": "a", "roles.1.role": "b", "roles.1.location": ""}
    now = {"roles.0.role": "b"}
    taken, found = merge(was, was | {"roles.1.location": "Pune"}, now)
    assert taken == {}
    assert [difference.contested for difference in found] == [True, True]
    assert merge(was, was, now)[0] == {"roles.0.role": "b", "roles.1.role": ""}


def test_a_row_that_was_added_is_noticed_and_what_is_not_on_the_form_is_not():
    stored = {"steps.0.name": "a", "steps.1.name": "b", "used": 7}
    assert fields_in(stored, ["steps.0.name"]) == {"steps.0.name": "a", "steps.1.name": "b"}
