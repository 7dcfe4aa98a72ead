/** The folder that the built-in file tools see in the wider-tuning half. Model-written. */
export const FILES: Readonly<Record<string, string>> = {
  "cottage/welcome.txt":
    "Welcome to Gull Cottage!\n\nThe wifi network is called Seabreeze. Bins are collected on Thursday.\nThe spare key hangs in the pantry. Firewood costs 14 pounds a basket.\nThe nearest beach is 650 metres away, and the village shop is on Mill Lane.\n",
  "notes/standup.md":
    "# Team meeting\n\n## Decisions\n\n- The launch moves to September.\n- The advertising budget is 18,500 dollars.\n- The offsite will be in Valencia.\n\n## Actions\n\n- Legal reviews the contract.\n- Support clears the 73 open tickets.\n",
  "deploy/worker.yml":
    "name: thumbnailer\nregion: frankfurt\nconcurrency: 24\ntimeout_seconds: 90\nqueue:\n  broker: rabbitmq\n  max_length: 5000\n",
  "widget/package.json":
    '{\n  "name": "date-widget",\n  "version": "3.8.2",\n  "license": "Apache-2.0",\n  "scripts": { "test": "mocha" },\n  "dependencies": { "dayjs": "1.11.9" }\n}\n',
  "etc/backup.ini":
    "[schedule]\nfrequency = weekly\nkeep_days = 45\n\n[target]\nhost = vault.example.com\nport = 2222\ncompression = zstd\n",
  "api/.env.example": "PORT=8085\nDB_NAME=inventory\nDB_POOL_SIZE=20\nLOG_LEVEL=debug\nMAIL_FROM=alerts@example.com\n",
  "logs/import.log":
    "02:00:01 INFO import started from supplier Brightwell\n02:00:19 INFO loaded 4821 records\n02:00:20 WARN skipped 37 duplicates\n02:00:44 INFO report written to summary.pdf\n",
  "office/rooms.csv": "room,seats,screen\nAspen,14,projector\nBirch,26,television\nCedar,40,whiteboard\n",
  "home/insurance.txt":
    "Your home policy is with Harbour Mutual and renews every March.\nThe annual premium is 486 dollars. The excess on each claim is 350 dollars.\nBicycles are covered up to 1,200 dollars.\n",
  "course/syllabus.md":
    "# Introduction to geology\n\nLectures are held in Quarry Hall.\n\n| Part | Weight |\n| --- | --- |\n| Essay | 25% |\n| Field trip | 15% |\n| Final exam | 60% |\n\nThe essay has a limit of 2,500 words.\n",
  "money/groceries.csv": "store,amount\nMarket,42.15\nBakery,9.80\nButcher,27.40\nSupermarket,118.65\nDeli,16.50\n",
  "health/steps.csv": "day,steps\nMon,8412\nTue,10230\nWed,6875\nThu,12044\nFri,9310\nSat,14562\nSun,5207\n",
  "sales/regions.csv": "region,units,revenue\nNorth,320,15840\nSouth,275,13200\nEast,410,21730\nWest,198,9405\n",
  "depot/parcels.tsv":
    "destination\tweight_kg\tpostage\nLeeds\t2.4\t6.85\nCork\t11.5\t19.40\nLyon\t0.9\t8.20\nBern\t7.3\t22.75\nGdansk\t4.6\t14.10\nMalmo\t3.1\t12.95\n",
  "site/traffic.csv":
    "page,visits,signups,seconds\nhome,9420,118,35\npricing,3175,204,62\nblog,5860,41,148\ndocs,2745,27,213\n",
  "warehouse/parts.csv":
    "part,quantity,unit_cost\nbolt,1400,0.15\nhinge,260,2.35\nbracket,385,1.80\nhandle,95,4.60\ncaster,148,3.25\nlatch,72,5.45\nrail,54,11.90\nhook,610,0.55\nspring,830,0.40\n",
};
