"""Has LibreOffice compute and write the workbooks of this folder: python make.py"""

import subprocess
import tempfile
from pathlib import Path

from openpyxl import Workbook

book = Workbook()
rna, follow_up = book.active, book.create_sheet("Suivi")
rna.title = "RNA"
rna.append(["Made-up values"])
rna.merge_cells("A1:E1")
rna.append([])
rna.append(["patient", "TP53", "EGFR", "MYC", "KRAS"])
follow_up.append(["patient", "time", "status", "région"])
for n in range(1, 13):
    rna.append([f"P{n}", *(f"=MOD({n},3)*{j}+MOD({n * n * j},7)/8" for j in range(1, 5))])
    follow_up.append([f"P{n}", f"={n}*10.5", f"=ISEVEN({n})", "Côte" if n % 3 else "Forêt"])
rna["E15"] = "=1/0"

with tempfile.TemporaryDirectory() as scratch:
    book.save(source := Path(scratch) / "cohort.xlsx")
    # The last is the second sheet, with semicolons, in Windows' western encoding.
    for kind in ("xlsx", "xls", "ods", "csv:Text - txt - csv (StarCalc):59,34,1,1,,0,,,,,,2"):
        profile = f"-env:UserInstallation=file://{scratch}/profile"
        subprocess.run(["soffice", profile, "--headless", "--convert-to", kind, source], check=True)
