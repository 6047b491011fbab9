PRAGMA application_id = 1953395321;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE configs (id INTEGER PRIMARY KEY, config TEXT NOT NULL);
INSERT INTO "configs" VALUES(1,'{"kind":"b","n":2,"x":0.8949727407898387}');
INSERT INTO "configs" VALUES(2,'{"kind":"a","x":0.31687460853267846}');
INSERT INTO "configs" VALUES(3,'{"kind":"b","n":1,"x":0.32028226884508404}');
INSERT INTO "configs" VALUES(4,'{"kind":"b","n":3,"x":0.16478835974904438}');
INSERT INTO "configs" VALUES(5,'{"kind":"a","x":0.6113414335329831}');
INSERT INTO "configs" VALUES(6,'{"kind":"a","x":0.4518649771812041}');
INSERT INTO "configs" VALUES(7,'{"kind":"a","x":0.32354314871682655}');
INSERT INTO "configs" VALUES(8,'{"kind":"b","n":5,"x":0.6546628303857585}');
INSERT INTO "configs" VALUES(9,'{"kind":"a","x":0.5129554116487799}');
INSERT INTO "configs" VALUES(10,'{"kind":"a","x":0.1391959153854181}');
INSERT INTO "configs" VALUES(11,'{"kind":"b","n":2,"x":0.4583770041368581}');
INSERT INTO "configs" VALUES(12,'{"kind":"a","x":0.6077238224090503}');
INSERT INTO "configs" VALUES(13,'{"kind":"a","x":0.6843438987984437}');
INSERT INTO "configs" VALUES(14,'{"kind":"a","x":1.0}');
CREATE TABLE journal (
    attempt INTEGER NOT NULL, step INTEGER NOT NULL, runs INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (attempt, step)
) WITHOUT ROWID;
INSERT INTO "journal" VALUES(0,0,0,'a stage''s budget','[12, Infinity, Infinity]');
INSERT INTO "journal" VALUES(0,1,0,'the kind of budget','false');
INSERT INTO "journal" VALUES(0,2,0,'the runs left','12');
INSERT INTO "journal" VALUES(0,3,0,'the runs left','12');
INSERT INTO "journal" VALUES(0,4,0,'the runs left','12');
INSERT INTO "journal" VALUES(0,5,4,'the runs left','8');
INSERT INTO "journal" VALUES(0,6,8,'the runs left','4');
INSERT INTO "journal" VALUES(0,7,12,'the runs left','0');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('kind','"tuning"');
INSERT INTO "meta" VALUES('identity','{"the target": {"kind": "acb645bdc26cd7cf009b", "code": "2e38e77b22c314a449e9", "function": "a2e35164cc16dae87aaa"}, "the space": {"x": "2950ebd00c138214e89c", "kind": "ab3a1f3f0c8ea58c40f7", "n": "fb8e87aa4f64c33888ee", "the forbidden clauses": "2e38e77b22c314a449e9"}, "the instances": {"number 1": "f12e50bb5f572277959c", "number 2": "9baa4c0b9d6b02096eae"}, "the setting": {"objective": "5d0857668e53334287e7", "cutoff": "51708e0a5e240c50d4cb", "deterministic": "40d2f624661363c5da36", "seed": "f1ab6b1fa3e07be02cdd"}}');
INSERT INTO "meta" VALUES('search','{"the search": {"tuner": "5c4687eb9abd207ca5fb", "initial configs": "2e38e77b22c314a449e9", "failure_cost": "51708e0a5e240c50d4cb", "par": "22c79e32bba0621d003a", "features": "2e38e77b22c314a449e9", "order of parameters": "9f58c02a6e18d33ca4bc", "order of instances": "ff48bcdc233dfc3e884a"}}');
INSERT INTO "meta" VALUES('attempt','{"number": 0, "first_run": 0, "initial": [], "by_restart": false}');
INSERT INTO "meta" VALUES('budget','{"runs": 24, "seconds": null, "target_seconds": null}');
INSERT INTO "meta" VALUES('result','{"best": {"x": 0.31687460853267846, "kind": "a"}, "runners_up": [{"x": 0.32354314871682655, "kind": "a"}, {"x": 0.4518649771812041, "kind": "a"}, {"x": 0.5129554116487799, "kind": "a"}, {"x": 0.6077238224090503, "kind": "a"}], "chosen_by": "the tuner", "evidence": {"runs": 4, "instances": 2, "capped": 0, "of_instances": 2, "mean": 1.8168746085326783, "failure_rate": 0.0}, "runs": 24, "stop": "the budget of runs is spent", "returned": false, "seconds": 0.142689395999696, "target_seconds": 0.00018693100264499662, "busy_seconds": 0.00018693100264499662, "utilisation": 0.0026368531527235775, "reproducible": true, "rule": null, "narrowed_space": null, "findings": [{"kind": "table", "title": "Stages", "columns": ["tuner", "parameters tuned", "runs"], "rows": [["random", 3, 12], ["race", 3, 12]], "text": ""}], "data": {}, "headline": null, "earlier_runs": 0}');
INSERT INTO "meta" VALUES('test','{"verdict": "better", "tuned": 3.816874608532679, "default": 4.5, "difference": -0.6831253914673214, "interval": [-0.6831253914673242, -0.6831253914673187], "confidence": 0.95, "unit": "instance", "units": 2, "trials": 2, "instances": 2, "held_out": true, "instances_seen_in_tuning": 0, "fresh_seeds": true, "tuned_failure_rate": 0.0, "default_failure_rate": 0.0, "trials_left_out": 0, "objective": "cost", "by_instance": [{"instance": "3", "tuned": 3.3168746085326783, "default": 4.0}, {"instance": "4", "tuned": 4.316874608532679, "default": 5.0}], "others": [], "by_rule": false}');
INSERT INTO "meta" VALUES('about','{"tuner": "random:trials=2+race", "scenario": "cost", "target": {"name": "function", "options": {"function": null, "folder": null}}, "user_features": [], "seed": 0, "space": {"parameters": {"x": {"type": "real", "default": 1.0, "range": [0.0, 1.0]}, "kind": {"type": "categorical", "default": "a", "values": ["a", "b"]}, "n": {"type": "integer", "default": 1, "when": "kind == \"b\"", "range": [1, 5]}}, "forbidden": []}, "objective": {"metric": "cost", "maximize": false, "failure_cost": null, "par": 10.0, "timed": false}, "cutoff": null, "default": {"x": 1.0, "kind": "a"}, "default_source": "declared", "workers": 2, "versions": {"python": "3.11.7", "tunery": "0.1.0", "numpy": "2.4.6", "scipy": "1.17.1"}}');
INSERT INTO "meta" VALUES('seconds','0.142689395999696');
INSERT INTO "meta" VALUES('test_identity','"9d83314430d8c5f2a89b"');
CREATE TABLE phases (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, about TEXT NOT NULL);
INSERT INTO "phases" VALUES(0,'tuning','','{"instances": ["1", "2"], "cutoff": null}');
INSERT INTO "phases" VALUES(1,'test','7eae0ae96fe8bba391ed','{"instances": ["3", "4"], "cutoff": null}');
CREATE TABLE runs (
    phase INTEGER NOT NULL, id INTEGER NOT NULL, config INTEGER NOT NULL,
    instance INTEGER NOT NULL, seed INTEGER NOT NULL, bound REAL,
    status TEXT NOT NULL, cost REAL, seconds REAL NOT NULL, metrics TEXT, message TEXT, details TEXT,
    busy REAL NOT NULL, finished_at REAL NOT NULL,
    PRIMARY KEY (phase, id)
) WITHOUT ROWID;
INSERT INTO "runs" VALUES(0,0,1,0,341966202,NULL,'ok',3.89497274078983846123e+00,2.34350000027916394174e-05,'{"size": 1.0}',NULL,NULL,2.34350000027916394174e-05,1.07266981000066152773e-01);
INSERT INTO "runs" VALUES(0,1,2,0,341966202,NULL,'ok',1.31687460853267834792e+00,3.32890003846841864287e-05,'{"size": 1.0}',NULL,NULL,3.32890003846841864287e-05,1.33136940999975195154e-01);
INSERT INTO "runs" VALUES(0,2,3,0,341966202,NULL,'ok',2.32028226884508415039e+00,5.89900082559324800968e-06,'{"size": 1.0}',NULL,NULL,5.89900082559324800968e-06,1.07464095000068482477e-01);
INSERT INTO "runs" VALUES(0,3,4,0,341966202,NULL,'ok',4.16478835974904448846e+00,3.77600008505396544933e-06,'{"size": 1.0}',NULL,NULL,3.77600008505396544933e-06,1.07473248999667703174e-01);
INSERT INTO "runs" VALUES(0,4,5,0,341966202,NULL,'ok',1.61134143353298320278e+00,1.62040005307062529027e-05,'{"size": 1.0}',NULL,NULL,1.62040005307062529027e-05,1.34347731999696407001e-01);
INSERT INTO "runs" VALUES(0,5,6,0,341966202,NULL,'ok',1.45186497718120399724e+00,3.84599934477591887116e-06,'{"size": 1.0}',NULL,NULL,3.84599934477591887116e-06,1.34439618999749654904e-01);
INSERT INTO "runs" VALUES(0,6,7,0,341966202,NULL,'ok',1.32354314871682654519e+00,1.35199998112511821091e-05,'{"size": 1.0}',NULL,NULL,1.35199998112511821091e-05,1.3423381799930211855e-01);
INSERT INTO "runs" VALUES(0,7,8,0,341966202,NULL,'ok',6.65466283038575845409e+00,4.29600004281383e-06,'{"size": 1.0}',NULL,NULL,4.29600004281383e-06,1.34246375999282463453e-01);
INSERT INTO "runs" VALUES(0,8,9,0,341966202,NULL,'ok',1.5129554116487797799e+00,1.21180000860476866364e-05,'{"size": 1.0}',NULL,NULL,1.21180000860476866364e-05,1.37453516999812563881e-01);
INSERT INTO "runs" VALUES(0,9,10,0,341966202,NULL,'failed',NULL,6.31900002190377563238e-06,NULL,'ZeroDivisionError: float division by zero',NULL,6.31900002190377563238e-06,1.37471192999328195583e-01);
INSERT INTO "runs" VALUES(0,10,11,0,341966202,NULL,'ok',3.45837700413685800171e+00,4.62700063508236780762e-06,'{"size": 1.0}',NULL,NULL,4.62700063508236780762e-06,1.38117266999870480503e-01);
INSERT INTO "runs" VALUES(0,11,12,0,341966202,NULL,'ok',1.60772382240905020722e+00,2.53079997492022812366e-05,'{"size": 1.0}',NULL,NULL,2.53079997492022812366e-05,1.38125329000104102306e-01);
INSERT INTO "runs" VALUES(0,12,2,1,274414309,NULL,'ok',2.31687460853267834792e+00,5.98899987380718812346e-06,'{"size": 2.0}',NULL,NULL,5.98899987380718812346e-06,1.41366455999559548217e-01);
INSERT INTO "runs" VALUES(0,13,7,1,274414309,NULL,'ok',2.32354314871682632315e+00,2.1830001060152426362e-06,'{"size": 2.0}',NULL,NULL,2.1830001060152426362e-06,1.41376049999962560832e-01);
INSERT INTO "runs" VALUES(0,14,6,1,274414309,NULL,'ok',2.45186497718120399724e+00,1.5630002963007427752e-06,'{"size": 2.0}',NULL,NULL,1.5630002963007427752e-06,1.41379134999624511692e-01);
INSERT INTO "runs" VALUES(0,15,9,1,274414309,NULL,'ok',2.51295541164878,1.65300025400938466191e-06,'{"size": 2.0}',NULL,NULL,1.65300025400938466191e-06,1.4138138799989974359e-01);
INSERT INTO "runs" VALUES(0,16,12,1,274414309,NULL,'ok',2.60772382240905,1.34200035972753539681e-06,'{"size": 2.0}',NULL,NULL,1.34200035972753539681e-06,1.41383440999561571516e-01);
INSERT INTO "runs" VALUES(0,17,2,1,165264664,NULL,'ok',2.31687460853267834792e+00,1.22199980978621169924e-06,'{"size": 2.0}',NULL,NULL,1.22199980978621169924e-06,1.41385483999329153448e-01);
INSERT INTO "runs" VALUES(0,18,7,1,165264664,NULL,'ok',2.32354314871682632315e+00,9.94499987427843734622e-06,'{"size": 2.0}',NULL,NULL,9.94499987427843734622e-06,1.41778445999989344272e-01);
INSERT INTO "runs" VALUES(0,19,6,1,165264664,NULL,'ok',2.45186497718120399724e+00,2.83499957731692120432e-06,'{"size": 2.0}',NULL,NULL,2.83499957731692120432e-06,1.41798906999611062929e-01);
INSERT INTO "runs" VALUES(0,20,9,1,165264664,NULL,'ok',2.51295541164878,1.78300069819670170545e-06,'{"size": 2.0}',NULL,NULL,1.78300069819670170545e-06,1.418032929996115854e-01);
INSERT INTO "runs" VALUES(0,21,12,1,165264664,NULL,'ok',2.60772382240905,1.38199993671150878071e-06,'{"size": 2.0}',NULL,NULL,1.38199993671150878071e-06,1.4180614799988688901e-01);
INSERT INTO "runs" VALUES(0,22,2,0,21997494,NULL,'ok',1.31687460853267834792e+00,2.67399991571437567472e-06,'{"size": 1.0}',NULL,NULL,2.67399991571437567472e-06,1.41808650999337260145e-01);
INSERT INTO "runs" VALUES(0,23,7,0,21997494,NULL,'ok',1.32354314871682654519e+00,1.72300042322603985667e-06,'{"size": 1.0}',NULL,NULL,1.72300042322603985667e-06,1.41810834999887447338e-01);
INSERT INTO "runs" VALUES(1,0,2,0,1117133900,NULL,'ok',3.31687460853267834792e+00,1.46119991768500767648e-05,'{"size": 3.0}',NULL,NULL,1.46119991768500767648e-05,3.92584480005098157562e-02);
INSERT INTO "runs" VALUES(1,1,14,0,1117133900,NULL,'ok',4.0,3.55500014848075807094e-06,'{"size": 3.0}',NULL,NULL,3.55500014848075807094e-06,3.93289029998413752764e-02);
INSERT INTO "runs" VALUES(1,2,2,1,1227774450,NULL,'ok',4.31687460853267879201e+00,3.00399915431626141071e-06,'{"size": 4.0}',NULL,NULL,3.00399915431626141071e-06,3.94578060004278086125e-02);
INSERT INTO "runs" VALUES(1,3,14,1,1227774450,NULL,'ok',5.0,1.90299942914862185716e-06,'{"size": 4.0}',NULL,NULL,1.90299942914862185716e-06,3.94868290004524169489e-02);
CREATE TABLE trajectory (
    runs INTEGER PRIMARY KEY, seconds REAL NOT NULL, target_seconds REAL NOT NULL, config INTEGER NOT NULL
);
INSERT INTO "trajectory" VALUES(4,1.33451810999758890829e-01,6.63990012981230393052e-05,2);
COMMIT;
