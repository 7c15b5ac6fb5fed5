import pytest

from loopwatch.storage import store


def test_records_are_listed_by_the_start_of_their_key(tmp_path):
    def work(records):
        for key, seconds in {"a:1": 10, "a:é": 100, "a:old": 0, "a;": 100, "b:a:": 100}.items():
            records.put(key, {"key": key}, seconds)
        return records.under("a:"), records.under("a:", expiring_after=50)

    assert store.using(str(tmp_path), 0, work) == ([{"key": "a:1"}, {"key": "a:é"}], [{"key": "a:é"}])


def test_only_a_saved_transaction_has_its_work_done_afterwards(tmp_path):
    done = []

    def work(records):
        with pytest.raises(KeyError), records:
            records.after_commit(lambda: done.append("failed"))
            raise KeyError
        with records:
            records.after_commit(lambda: done.append("saved"))
            assert not done

    store.using(str(tmp_path), 0, work)
    assert done == ["saved"]
