import pytest

from support.traces import OWNERS, line, record, triage, trips

MORE = ("dev", "eli", "fay", "gus")


def flow(routine):
    return [step.arguments for step in routine.steps]


def test_arguments_become_constants_templates_and_data(candidate):
    assert flow(candidate) == [
        {"path": '"src"', "pattern": '"TODO({pattern})"'},
        {"path": "{step 1.matches.0.path}"},
        {"command": "wc -l {step 1.matches.0.path}"},
    ]
    assert (candidate.effect, candidate.status, candidate.evidence.requests_saved) == ("read", "candidate", 6)


def test_inputs_come_only_from_a_call_that_fits_the_first_step(candidate):
    call = {"pattern": "TODO(zed)", "path": "src"}
    assert candidate.inputs_for("search_files", call) == {"pattern": "zed"}
    assert candidate.inputs_for("read_file", call) is None
    for change in ({"path": "lib"}, {"pattern": "FIXME"}, {"pattern": 7}, {"limit": 5}):
        assert candidate.inputs_for("search_files", call | change) is None


def test_both_shapes_of_a_search_result_are_one_routine(learn):
    [found] = learn(triage(owner, hits=hits) for owner, hits in zip(OWNERS, (1, 5, 9), strict=True))
    assert flow(found)[1] == {"path": "{step 1.matches.0.path}"}


def test_two_conversations_are_too_few(learn):
    assert learn(map(triage, OWNERS[:2])) == []


def test_the_same_inputs_are_no_evidence(learn):
    assert learn(map(triage, ["ana", "ben"] * 4)) == []


def test_repeats_within_one_conversation_are_no_evidence(kata, tmp_path):
    (path := tmp_path / "one.jsonl").write_text(line(*map(triage, OWNERS + MORE)))
    kata.import_history(path)
    assert kata.discover() == []


def test_a_routine_does_not_span_turns(kata, tmp_path):
    lines = [line(turn[:1], turn[1:2]) for turn in map(triage, OWNERS)]
    (path := tmp_path / "split.jsonl").write_text("\n".join(lines))
    assert kata.import_history(path).calls == 6
    assert kata.discover() == []


@pytest.mark.parametrize("failure", ["Error: gone", {"error": "gone"}, {"output": "", "exit_code": 2}])
def test_a_failed_call_parts_a_routine(learn, failure):
    assert learn([a, ("read_file", b[1], failure), b] for a, b, _ in map(triage, OWNERS)) == []


def test_an_excluded_call_parts_a_routine(kata, learn):
    kata.exclude("vault_*")
    assert learn([a, ("vault_open", {}, "ok"), b] for a, b, _ in map(triage, OWNERS)) == []


def test_an_id_that_never_varied_is_not_frozen(learn):
    assert learn([triage(owner)[0], ("get_booking", {"code": "ZFA04Y"}, {})] for owner in OWNERS) == []


@pytest.mark.parametrize("arguments", [{"limit": 1024}, {"url": "http://localhost:8080/health"}])
def test_a_setting_is_no_id(learn, arguments):
    [found] = learn([triage(owner)[0], ("get_status", arguments, {})] for owner in OWNERS)
    assert found.tools == ["search_files", "get_status"]


def test_an_id_in_the_first_call_is_an_input_even_if_it_never_varied(learn):
    [found] = learn(
        [
            ("get_cart", {"user_id": "u7", "shop": name}, {"top": f"{name}-hat"}),
            ("get_item", {"name": f"{name}-hat"}, {}),
        ]
        for name in OWNERS
    )
    assert set(found.input_schema["required"]) == {"shop", "user_id"}


@pytest.mark.parametrize("parallel", [False, True])
def test_a_list_becomes_a_loop(learn, parallel):
    turns = [trips(number, bookings=number) for number in (2, 3, 4)]
    [found] = learn([*turn[:2], turn[:1:-1]] if parallel else turn for turn in turns)
    assert flow(found)[1:] == [{"user_id": "{step 1}"}, {"code": "{item}"}]
    assert found.steps[2].each == "{step 2.bookings.*}"
    assert found.evidence.requests_saved == (6 if parallel else 12)


def test_a_loop_runs_over_an_object_keyed_by_id(learn):
    def turn(number):
        cards = [f"card_{number}00{n}7" for n in range(number)]
        wallet = ("get_wallet", {"user_id": number}, {"cards": {card: {"kind": "gift"} for card in cards}})
        return [wallet, *(("get_card", {"card": card}, {}) for card in cards)]

    [found] = learn(map(turn, (2, 3, 4)))
    assert (flow(found)[1], found.steps[1].each) == ({"card": "{item's key}"}, "{step 1.cards.*}")


def test_a_loop_takes_several_fields_of_each_item(learn):
    def turn(number):
        legs = [{"flight": f"HAT{number}{n}1", "date": f"2026-0{number}-1{n}"} for n in range(number)]
        booking = ("get_booking", {"code": f"BK{number}000"}, {"legs": legs})
        return [booking, *(("get_status", leg, "landed") for leg in legs)]

    [found] = learn(map(turn, (2, 3, 4)))
    assert flow(found)[1] == {"date": "{item.date}", "flight": "{item.flight}"}


def test_nothing_is_bound_between_parallel_calls(learn):
    turns = (trips(number, bookings=1) for number in range(3))
    assert learn([find, [traveller, booking]] for find, traveller, booking in turns) == []


@pytest.mark.parametrize("form", ['{"next": "NAME-page"}\n\n[Hint: there is more]', "{'next': 'NAME-page'}"])
def test_json_before_a_hint_and_a_python_literal_are_data(learn, form):
    def turn(name):
        listing = form.replace("NAME", name)
        return [("list_pages", {"site": name.upper()}, listing), ("get_page", {"name": f"{name}-page"}, "")]

    [found] = learn(map(turn, OWNERS))
    assert flow(found)[1] == {"name": "{step 1.next}"}


def test_runs_that_went_elsewhere_lower_the_confidence(learn):
    [found] = learn([*map(triage, OWNERS), *(triage(owner)[:1] for owner in MORE)])
    assert (found.evidence.examples, found.evidence.began) == (3, 7)
    assert found.evidence.confidence == pytest.approx(3 / 7)


@pytest.mark.parametrize(("tool", "proposed"), [("get_booking", True), ("cancel_booking", False)])
def test_a_step_that_could_do_harm_needs_more_confidence(learn, tool, proposed):
    whole = [trips(number, tool=tool) for number in range(3)]
    found = learn([*whole, *(trips(number)[:2] for number in range(3, 9))])
    assert any(tool in routine.tools for routine in found) == proposed


def test_routines_are_ranked_by_requests_saved_without_their_parts(learn):
    found = learn([*map(triage, OWNERS), *(trips(number, bookings=3) for number in range(3))])
    assert [routine.evidence.requests_saved for routine in found] == [12, 6]


def test_discovering_again_changes_nothing(kata, candidate):
    assert kata.discover() == [candidate]


def test_nothing_is_learned_from_a_masked_value(learn):
    assert learn([triage(o)[0], ("get_report", {"token": f"{o}-secret"}, {})] for o in OWNERS) == []


def test_a_routine_is_mentioned_once_it_has_repeated_and_only_once(kata):
    kata.enable()
    mentions = []
    for owner in OWNERS + MORE:
        record(kata, owner, triage(owner))
        mentions.append(kata.mention() is not None)
    assert mentions == [False, False, True, False, False, False, False]


def test_nothing_is_mentioned_while_kata_is_off(kata, candidate):
    assert kata.mention() is None


def test_a_large_history_is_not_searched_unasked_on_every_turn(kata, learn):
    kata.enable()
    assert learn([triage(f"owner{n}")[:1] for n in range(300)] * 2) == []
    for number in range(3):
        record(kata, f"live-{number}", trips(number))
    assert kata.mention() is None
    assert len(kata.discover()) == 1


@pytest.mark.parametrize(
    ("name", "form"), [("code", "print(open('{}').read())"), ("query", "SELECT 1 FROM {}")]
)
def test_no_value_flows_into_a_program(learn, name, form):
    turns = ([triage(o)[0], ("get_result", {name: form.format(f"src/{o}.py")}, "")] for o in OWNERS)
    assert learn(turns) == []
