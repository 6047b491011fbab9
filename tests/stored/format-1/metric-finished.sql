PRAGMA application_id = 1953395321;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE configs (id INTEGER PRIMARY KEY, config TEXT NOT NULL);
INSERT INTO "configs" VALUES(1,'{"count":16,"rate":0.0004392883083452409,"size":13,"x1":0.9474863703949193,"x2":-0.6979278161253122,"x3":0.6495670038252234,"x4":1.6014113442254203,"x5":0.3614511471529085}');
INSERT INTO "configs" VALUES(2,'{"count":78,"rate":0.6554315886690578,"size":58,"x1":0.032045052876602975,"x2":0.8239417987452224,"x3":0.30567071676649155,"x4":9.47201913700529,"x5":0.725932488590602}');
INSERT INTO "configs" VALUES(3,'{"count":50,"rate":0.01,"size":32,"x1":0.5,"x2":0.0,"x3":0.5,"x4":5.0,"x5":0.5}');
CREATE TABLE journal (
    attempt INTEGER NOT NULL, step INTEGER NOT NULL, runs INTEGER NOT NULL, kind TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (attempt, step)
) WITHOUT ROWID;
INSERT INTO "journal" VALUES(0,0,0,'the runs left','20');
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "meta" VALUES('kind','"tuning"');
INSERT INTO "meta" VALUES('identity','{"the target": {"kind": "f1cd25d423fdb183082b", "code": "2e38e77b22c314a449e9", "shape": "af945e14aa5c2af38eb6", "noise": "51708e0a5e240c50d4cb"}, "the space": {"x1": "2fd811e9ce7723d3e769", "x2": "bbca60f082120ca0c87e", "rate": "98adf005708ae62a4a43", "count": "253a33fe99c6e4584ed0", "x3": "2fd811e9ce7723d3e769", "size": "bf970a5052e96d0fd661", "x4": "b43e4c59d2fa46c300d6", "x5": "2fd811e9ce7723d3e769", "the forbidden clauses": "2e38e77b22c314a449e9"}, "the instances": {"number 1": "a60e1a886737d5982d14", "number 2": "f12e50bb5f572277959c", "number 3": "9baa4c0b9d6b02096eae", "number 4": "9ba822fa98e5b159f2ae", "number 5": "201168712405bbc1db43", "number 6": "a61f1eb7dfd487abb162", "number 7": "d781b66026f5dde0e1bd", "number 8": "172d41b129dfe7ba5300", "number 9": "7896ba43be5ee0711772", "number 10": "c7b115b84589cd3f73b6", "number 11": "669c070415af40340029", "number 12": "a56e47fa64cba4d8099b", "number 13": "2962ab13f6e5689a2ba2", "number 14": "b891dfb84fabb055e467", "number 15": "270c285921dc7ff65d1d", "number 16": "f97c4bed1a6617c1a989", "number 17": "fe4eb51b8afe319fdebf", "number 18": "b85f8cb9f0d208821140", "number 19": "7fceec22022e88f6804d", "number 20": "fbad3ecf7814d7fa32c4"}, "the setting": {"objective": "f53152c98c15eccf1efe", "cutoff": "51708e0a5e240c50d4cb", "deterministic": "40d2f624661363c5da36", "seed": "f1ab6b1fa3e07be02cdd"}}');
INSERT INTO "meta" VALUES('search','{"the search": {"tuner": "0ecf9e3732a49076fb0c", "initial configs": "2e38e77b22c314a449e9", "failure_cost": "51708e0a5e240c50d4cb", "par": "22c79e32bba0621d003a", "features": "2e38e77b22c314a449e9", "order of parameters": "74e93290c5dcda94780f", "order of instances": "ff48bcdc233dfc3e884a"}}');
INSERT INTO "meta" VALUES('attempt','{"number": 0, "first_run": 0, "initial": [], "by_restart": false}');
INSERT INTO "meta" VALUES('budget','{"runs": 20, "seconds": null, "target_seconds": null}');
INSERT INTO "meta" VALUES('result','{"best": {"x1": 0.9474863703949193, "x2": -0.6979278161253122, "rate": 0.0004392883083452409, "count": 16, "x3": 0.6495670038252234, "size": 13, "x4": 1.6014113442254203, "x5": 0.3614511471529085}, "runners_up": [], "chosen_by": "the tuner", "evidence": {"runs": 5, "instances": 5, "capped": 0, "of_instances": 20, "mean": 13.254952077430769, "failure_rate": 0.0}, "runs": 10, "stop": "the tuner finished", "returned": true, "seconds": 0.024860985000032088, "target_seconds": 0.00025609700014683767, "busy_seconds": 0.00025609700014683767, "utilisation": 0.07909941134380634, "reproducible": true, "rule": null, "narrowed_space": null, "findings": [], "data": {}, "headline": null, "earlier_runs": 0}');
INSERT INTO "meta" VALUES('test','{"verdict": "no detectable difference", "tuned": 8.762449584422484, "default": 7.938045242509354, "difference": 0.8244043419131297, "interval": [-0.468265184722082, 2.1170738685483412], "confidence": 0.95, "unit": "instance", "units": 4, "trials": 4, "instances": 4, "held_out": true, "instances_seen_in_tuning": 0, "fresh_seeds": true, "tuned_failure_rate": 0.0, "default_failure_rate": 0.0, "trials_left_out": 0, "objective": "expected", "by_instance": [{"instance": "108", "tuned": 2.5959843560829476, "default": 2.5232873739139032}, {"instance": "110", "tuned": 14.463402736237947, "default": 12.596212069331063}, {"instance": "115", "tuned": 15.064416967613635, "default": 14.008042177687647}, {"instance": "118", "tuned": 2.925994277755406, "default": 2.6246393491048035}], "others": [], "by_rule": false}');
INSERT INTO "meta" VALUES('about','{"tuner": "race", "scenario": "smooth", "target": {"name": "landscape", "options": {}}, "user_features": [], "seed": 0, "space": {"parameters": {"x1": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}, "x2": {"type": "real", "default": 0.0, "range": [-5.0, 5.0]}, "rate": {"type": "real", "default": 0.01, "log": true, "range": [0.0001, 1.0]}, "count": {"type": "integer", "default": 50, "range": [1, 100]}, "x3": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}, "size": {"type": "integer", "default": 32, "log": true, "range": [2, 512]}, "x4": {"type": "real", "default": 5.0, "range": [0.0, 10.0]}, "x5": {"type": "real", "default": 0.5, "range": [0.0, 1.0]}}, "forbidden": []}, "objective": {"metric": "expected", "maximize": false, "failure_cost": null, "par": 10.0, "timed": false}, "cutoff": null, "default": {"x1": 0.5, "x2": 0.0, "rate": 0.01, "count": 50, "x3": 0.5, "size": 32, "x4": 5.0, "x5": 0.5}, "default_source": "declared", "workers": 3, "versions": {"python": "3.15.1", "tunery": "0.1.0", "numpy": "2.5.5", "scipy": "1.18.1"}}');
INSERT INTO "meta" VALUES('seconds','0.024860985000032088');
INSERT INTO "meta" VALUES('test_identity','"bbb31c8be729fd54a490"');
CREATE TABLE phases (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, identity TEXT NOT NULL, about TEXT NOT NULL);
INSERT INTO "phases" VALUES(0,'tuning','','{"instances": ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19"], "cutoff": null}');
INSERT INTO "phases" VALUES(1,'test','4630065e27cd11f90930','{"instances": ["100", "101", "102", "103", "104", "105", "106", "107", "108", "109", "110", "111", "112", "113", "114", "115", "116", "117", "118", "119"], "cutoff": null}');
CREATE TABLE runs (
    phase INTEGER NOT NULL, id INTEGER NOT NULL, config INTEGER NOT NULL,
    instance INTEGER NOT NULL, seed INTEGER NOT NULL, bound REAL,
    status TEXT NOT NULL, cost REAL, seconds REAL NOT NULL, metrics TEXT, message TEXT, details TEXT,
    busy REAL NOT NULL, finished_at REAL NOT NULL,
    PRIMARY KEY (phase, id)
) WITHOUT ROWID;
INSERT INTO "runs" VALUES(0,0,1,4,290694780,NULL,'ok',6.5686744601405041,2.1800000013172394e-05,'{"expected": 6.568674460140504, "cost": 5.599543866122798}',NULL,NULL,2.1800000013172394e-05,0.023971339999661723);
INSERT INTO "runs" VALUES(0,1,2,4,290694780,NULL,'ok',13.521043543423207,5.4841999826749088e-05,'{"expected": 13.521043543423207, "cost": 16.047414700148824}',NULL,NULL,5.4841999826749088e-05,0.02383660699979373);
INSERT INTO "runs" VALUES(0,2,1,19,43164232,NULL,'ok',5.0561047169441062,2.6459999844519189e-05,'{"expected": 5.056104716944106, "cost": 5.353361996456166}',NULL,NULL,2.6459999844519189e-05,0.023923669999931008);
INSERT INTO "runs" VALUES(0,3,2,19,43164232,NULL,'ok',10.517155926959914,1.7623000076127937e-05,'{"expected": 10.517155926959914, "cost": 11.669879943491697}',NULL,NULL,1.7623000076127937e-05,0.024283934999857593);
INSERT INTO "runs" VALUES(0,4,1,6,160906597,NULL,'ok',23.018987057922246,2.1128999833308626e-05,'{"expected": 23.018987057922246, "cost": 19.26030971025946}',NULL,NULL,2.1128999833308626e-05,0.024016653999751725);
INSERT INTO "runs" VALUES(0,5,2,6,160906597,NULL,'ok',49.4945588033737,1.8745000033959514e-05,'{"expected": 49.4945588033737, "cost": 41.624686198913274}',NULL,NULL,1.8745000033959514e-05,0.024100460999761708);
INSERT INTO "runs" VALUES(0,6,1,2,258267871,NULL,'ok',10.551256368284262,2.0278000192774925e-05,'{"expected": 10.551256368284262, "cost": 10.635481802448204}',NULL,NULL,2.0278000192774925e-05,0.024059834999661689);
INSERT INTO "runs" VALUES(0,7,2,2,258267871,NULL,'ok',21.50280193106628,3.548600034264382e-05,'{"expected": 21.50280193106628, "cost": 24.379972461550153}',NULL,NULL,3.548600034264382e-05,0.024160192999715946);
INSERT INTO "runs" VALUES(0,8,1,13,226928474,NULL,'ok',21.079737783862726,2.1951000235276297e-05,'{"expected": 21.079737783862726, "cost": 23.605205416376783}',NULL,NULL,2.1951000235276297e-05,0.02420637999966857);
INSERT INTO "runs" VALUES(0,9,2,13,226928474,NULL,'ok',40.928584379814055,1.7782999748305883e-05,'{"expected": 40.928584379814055, "cost": 42.24411849340099}',NULL,NULL,1.7782999748305883e-05,0.024245882999821333);
INSERT INTO "runs" VALUES(1,0,1,15,1398027380,NULL,'ok',15.064416967613635,2.4807000045257155e-05,'{"expected": 15.064416967613635, "cost": 16.21755542826828}',NULL,NULL,2.4807000045257155e-05,0.00026507599977776408);
INSERT INTO "runs" VALUES(1,1,3,15,1398027380,NULL,'ok',14.008042177687647,2.0026999663969036e-05,'{"expected": 14.008042177687647, "cost": 13.050277748185279}',NULL,NULL,2.0026999663969036e-05,0.00035488399998939713);
INSERT INTO "runs" VALUES(1,2,1,8,1435163480,NULL,'ok',2.5959843560829476,3.9624000237381551e-05,'{"expected": 2.5959843560829476, "cost": 2.798855764799206}',NULL,NULL,3.9624000237381551e-05,0.00018706999981077388);
INSERT INTO "runs" VALUES(1,3,3,8,1435163480,NULL,'ok',2.5232873739139032,1.8184000055043725e-05,'{"expected": 2.5232873739139032, "cost": 2.675311291875744}',NULL,NULL,1.8184000055043725e-05,0.00043438300008347142);
INSERT INTO "runs" VALUES(1,4,1,10,1234446639,NULL,'ok',14.463402736237947,2.1199999991949881e-05,'{"expected": 14.463402736237947, "cost": 13.910394978906814}',NULL,NULL,2.1199999991949881e-05,0.00031217400010064011);
INSERT INTO "runs" VALUES(1,5,3,10,1234446639,NULL,'ok',12.596212069331063,1.842500023485627e-05,'{"expected": 12.596212069331063, "cost": 12.451167545068184}',NULL,NULL,1.842500023485627e-05,0.00039495900000474649);
INSERT INTO "runs" VALUES(1,6,1,18,1113112647,NULL,'ok',2.925994277755406,1.8223999632027699e-05,'{"expected": 2.925994277755406, "cost": 2.954340049953778}',NULL,NULL,1.8223999632027699e-05,0.00047391699990839697);
INSERT INTO "runs" VALUES(1,7,3,18,1113112647,NULL,'ok',2.6246393491048035,1.7673000002105255e-05,'{"expected": 2.6246393491048035, "cost": 2.624803695817378}',NULL,NULL,1.7673000002105255e-05,0.00051221900002929033);
CREATE TABLE trajectory (
    runs INTEGER PRIMARY KEY, seconds REAL NOT NULL, target_seconds REAL NOT NULL, config INTEGER NOT NULL
);
INSERT INTO "trajectory" VALUES(10,0.024673132999851077,0.00025609700014683767,1);
COMMIT;
