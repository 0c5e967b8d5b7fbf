# SPDX-License-Identifier: MIT
"""What a job takes in the steady state, by the model's counters. Instructions are not asserted."""

import csv


def test_counts_per_job(lab):
    options = "--kernel", "latest", "--driver", "none", "--icount"
    output = lab(*options, "--", "job_cost", 5).stdout
    jobs = [row for row in csv.DictReader(output.splitlines()) if int(row["tasks"])]
    assert {row["driver"] for row in jobs} == {"rocket", "salvo"}
    for row in jobs:
        if row["driver"] == "rocket":
            assert float(row["irqs"]) == int(row["tasks"]), row
        else:
            assert float(row["irqs"]) == 1, row
            assert float(row["mmio"]) <= 14, row
            assert float(row["mmu"]) <= 2, row
            assert float(row["system_calls"]) <= 2, row
