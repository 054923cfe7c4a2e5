import pytest

from segue import Utterance
from segue.engine.scribe import units_of
from segue.engine.sign_off import opens_on_sign_off


@pytest.mark.parametrize(
    ("line", "signs_off"),
    [
        ("Jane Roe.", True),
        ("Jane Roe, Harbour Radio, New Delhi.", True),
        ("Jane Roe there.", True),
        ("JANE ROE REPORTING FROM CAIRO.", True),
        ("jane roe reporting", True),
        ("Jane Roe reports.", False),
        ("Jane Roe has resigned.", False),
        ("Police are reporting", False),
        ("In Egypt.", False),
    ],
)
def test_a_sign_off_is_told_from_a_storys_first_words(line, signs_off):
    assert opens_on_sign_off(units_of([Utterance(line), Utterance("Prices rose again.")])) == signs_off
