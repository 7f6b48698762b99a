import numpy as np
import pandas as pd
import pytest

from omiparity import InputError
from omiparity.datasets import read_clinical, read_labels, read_survival
from tests.support import data_folder

EXPECTED = {"p1": {"time": 10, "event": 1}, "p2": {"time": 20, "event": 0}}


@pytest.mark.parametrize(
    ("header", "dead", "alive"),
    [
        ("time,event", "10,1", "20,0"),
        ("OS.time,OS", "10,1.0", "20,0.0"),
        ("OS,OS.status", "10,1", "20,0"),
        ("OS_MONTHS,OS_STATUS", "10,1:DECEASED", "20,0:LIVING"),
        ("Overall Survival (Months),Overall Survival Status", "10,DECEASED", "20,LIVING"),
        ("DFS_MONTHS,DFS_STATUS", "10,1:Recurred/Progressed", "20,0:DiseaseFree"),
        ("Survival,Death", "10,TRUE", "20,FALSE"),
        ("time,status", "10,2", "20,1"),
        ("futime,fustat", "10,1", "20,0"),
        ("survivalTime,vital_status", "10,Dead", "20,alive"),
        ("time,censored", "10,FALSE", "20,TRUE"),
        ("time,alive", "10,no", "20,yes"),
        ("time,censored,event", "10,0,1", "20,1,0"),
        ("days_to_death,days_to_last_follow_up,vital_status", "10,7,Dead", "'--,20,Alive"),
        ("days_to_death,days_to_last_followup", "10,NA", "[Not Applicable],20"),
    ],
)
def test_usual_names_and_codings(write, header, dead, alive):
    unknown = "," * header.count(",")
    survival = read_survival(write(f"id,{header}\np1,{dead}\np2,{alive}\np3,{unknown}\n"))
    assert survival.to_dict("index") == EXPECTED
    assert "1 left out for want of a time and a status (p3)" in survival.attrs["notes"][0]


@pytest.mark.parametrize(
    ("header", "dead", "alive", "message", "settings"),
    [
        ("time,censored", "10,0", "20,1", "event_values", {"event_values": [0]}),
        ("time,cens", "10,1", "20,0", "event_values", {"event_values": 1}),
        ("time,censor", "10,FALSE", "20,TRUE", "event_values", {"event_values": False}),
        ("time,survival", "10,0", "20,1", "event_values", {"event_values": 0}),
        ("EFS_time,event_free", "10,0", "20,1", "event_values", {"event_values": 0}),
        ("time,survival_status", "10,no", "20,yes", "event_values", {"event_values": "No"}),
        ("time,status", "10,2", "20,0", "event_values", {"event_values": 2}),
        ("OS.time,OS,PFI.time,PFI", "10,1,5,0", "20,0,6,1", "Set time", {"time": "OS.time"}),
        ("OS.time,OS,PFI.time,PFI", "5,0,10,1", "6,1,20,0", "Set time", {"event": "PFI"}),
        ("time,OS,PFI", "10,0,1", "20,1,0", "Set event", {"event": "PFI"}),
        ("time,status,event", "10,0,1", "20,1,0", "Set event", {"event": "event"}),
        ("PFS_MONTHS,status", "10,1", "20,0", "Set event", {"event": "status"}),
        (
            "days_to_death,follow_up,status",
            "10,7,1",
            ",20,0",
            "Set time",
            {"time": ["days_to_death", "follow_up"]},
        ),
    ],
)
def test_an_unclear_endpoint_is_a_question(write, header, dead, alive, message, settings):
    path = write(f"id,{header}\np1,{dead}\np2,{alive}\n")
    with pytest.raises(InputError, match=message):
        read_survival(path)
    assert read_survival(path, **settings).to_dict("index") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,time,event\np1,-7,1\np2,5,0\n", r"line 2, row 'p1'.*\n  Set missing = \[.-7.\]"),
        ("id,time,event\np1,5,1\np1,6,1\n", "disagree: p1"),
        ("id,time,event\nTCGA-AB-0001-01,5,1\nTCGA-AB-0001-11,6,1\n", "disagree"),
        ("id,days_to_death,days_to_last_followup,status\np1,5,5,Alive\n", "a day of death"),
        ("id,time,event\np1,5,1\np2,,0\np3,,0\np4,,0\n", "no patient without an event"),
        ("id,time,time,event\np1,5,6,1\n", "several columns are called 'time'"),
    ],
)
def test_contradictions_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_survival(write(text))


@pytest.mark.parametrize(
    "status",
    [
        "1:NED",
        "0:DECEASED",
        "1:LIVING",
        "1 : Alive",
        "1:DiseaseFree",
        "0:Recurred/Progressed",
        "1:No recurrence",
        "0:Dead with tumor",
        "1:CENSORED",
        "1:Not progressed",
    ],
)
def test_a_status_whose_word_contradicts_its_digit_is_refused(write, status):
    path = write(f"id,time,status\np0,5,0:LIVING\np1,10,{status}\n")
    with pytest.raises(InputError, match=r"line 3, row 'p1'.*the word contradicts the number"):
        read_survival(path)
    assert read_survival(path, event_values=[status])["event"].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "event", "none"),
    [
        ("DSS_STATUS", "1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("PFS_STATUS", "1:PROGRESSION", "0:CENSORED"),
        ("DFS_STATUS", "1:Alive with disease", "0:NED"),
        ("DSS_STATUS", "1:Died of disease", "0:Died of other causes"),
        ("status", "2:Recurred", "1:NED"),
        ("censored", "0:DECEASED", "1:LIVING"),
    ],
)
def test_a_status_whose_word_agrees_is_read(write, name, event, none):
    path = write(f"id,time,{name}\np1,10,{event}\np2,20,{none}\n")
    assert read_survival(path, event=name).to_dict("index") == EXPECTED


@pytest.mark.parametrize(("event", "none"), [("1:yes", "2:no"), ("1:metastasis", "2:lost")])
def test_other_words_numbered_1_and_2_are_not_taken_for_rs_coding(write, event, none):
    path = write(f"id,time,status\np1,10,{event}\np2,20,{none}\n")
    with pytest.raises(InputError, match="is not clear"):
        read_survival(path)
    assert read_survival(path, event_values=[event]).to_dict("index") == EXPECTED


def test_naming_a_censored_column_does_not_say_which_way_it_runs(write):
    with pytest.raises(InputError, match="event_values"):
        read_survival(write("id,t,censored\np1,10,0\np2,20,1\n"), time="t", event="censored")


def test_a_death_without_a_date_does_not_take_the_follow_up_time(write):
    text = "id,days_to_death,days_to_last_followup,status\np1,10,,Dead\np2,,20,Alive\np3,,9,Dead\n"
    assert read_survival(write(text)).to_dict("index") == EXPECTED


@pytest.mark.parametrize(
    "cohort",
    ["aml", "breast", "colon", "gbm", "kidney", "liver", "lung", "melanoma", "ovarian", "sarcoma"],
)
def test_the_benchmarks_raw_files(cohort):
    path = data_folder() / "raw_survival_files" / f"{cohort}_survival.txt.gz"
    raw = pd.read_csv(path, sep="\t").dropna()
    raw["PatientID"] = raw["PatientID"].str.upper().str.replace(".", "-").str[:12]
    expected = raw.drop_duplicates().set_index("PatientID")
    survival = read_survival(path)
    assert survival.index.tolist() == expected.index.tolist()
    np.testing.assert_array_equal(survival, expected)


def test_cbioportal_clinical_table(write):
    clinical = read_clinical(
        write(
            "#Study\tPatient\tAge\tSite\tTherapy\n#STRING\tSTRING\tNUMBER\tSTRING\tSTRING\n"
            "Study ID\tPatient ID\tAGE\tSITE\tTHERAPY\n"
            "acc\tP-1\t50\t01\tNone\nacc\tP-2\t[Not Available]\t1\tnone\n"
            "acc\tP-3\t7\t02\tMitotane\n"
        )
    )
    assert clinical.index.tolist() == ["P-1", "P-2", "P-3"]
    np.testing.assert_array_equal(clinical["AGE"], [50, np.nan, 7])
    assert clinical["SITE"].tolist() == ["01", "1", "02"]
    assert clinical["THERAPY"].tolist() == ["None", "None", "Mitotane"]


@pytest.mark.parametrize("stray", [">89", "1 500"])
def test_a_measurement_with_a_stray_cell_does_not_become_categories(write, stray):
    path = write("id,age\n" + "".join(f"p{n},{n}\n" for n in range(50, 58)) + f"q,{stray}\n")
    with pytest.raises(InputError, match="line 10, row 'q', column 'age'"):
        read_clinical(path)
    assert read_clinical(path, missing=stray)["age"].dtype == float
    assert read_clinical(path, text_columns="age").loc["q", "age"] == stray


def test_grouped_thousands_do_not_become_categories(write):
    path = write("id;cells\n" + "".join(f"p{n};{n}\xa0500\n" for n in range(1, 7)))
    with pytest.raises(InputError, match="thousands"):
        read_clinical(path)
    assert read_clinical(path, thousands=" ")["cells"].iloc[0] == 1500


def test_the_identifier_column_need_not_come_first(write):
    text = "seen,time,event,PATIENT_ID\n2020-01-01,10,1,p1\n2020-01-02,20,0,p2\n"
    assert read_survival(write(text)).to_dict("index") == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "sample,cluster\ns1,2\ns2,1\ns3,NA\n",
        '"","x"\n"s1",2\n"s2",1\n',
        '"x"\n"s1" 2\n"s2" 1\n',
        "s1\t2\ns2\t1\n",
        "id,silhouette,Cluster\ns1,0.5,2.0\ns2,0.1,1e0\n",
    ],
)
def test_labels(write, text):
    labels = read_labels(write(text))
    assert labels.to_dict() == {"s1": 2, "s2": 1}
    assert labels.dtype == np.int64


def test_labels_that_only_look_like_numbers_stay_apart(write):
    assert read_labels(write("id,c\na,1.1\nb,1.10\n")).tolist() == ["1.1", "1.10"]
    assert read_labels(write("id,c\na,01\nb,1\n")).tolist() == ["01", "1"]


def test_a_first_label_is_not_taken_for_a_header(write):
    path = write("ann,A\nbob,B\ncat,A\n")
    with pytest.raises(InputError, match="Set header"):
        read_labels(path)
    assert read_labels(path, header=False).to_dict() == {"ann": "A", "bob": "B", "cat": "A"}


def test_several_label_columns_are_a_question(write):
    path = write("id,k2,k3\na,1,3\nb,2,1\n")
    with pytest.raises(InputError, match="Set column"):
        read_labels(path)
    assert read_labels(path, column="k3").tolist() == [3, 1]
