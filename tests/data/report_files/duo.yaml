template: rank-change
data: ../../../../shared/data/as_saved/duo_exam_results.csv
where: ONDERWIJSTYPE VO=HAVO
unit: VESTIGINGSCODE
name: INSTELLINGSNAAM VESTIGING
events: GESLAAGDEN SCHOOLJAAR {period} - TOTAAL
trials: EXAMENKANDIDATEN SCHOOLJAAR {period} - TOTAAL
sum: yes
better: higher
noun: school
label: pass rate
