/** The folder that the built-in file tools see in the wider-held half. Model-written. */
export const FILES: Readonly<Record<string, string>> = {
  "letters/dentist.txt":
    "Dear patient,\n\nYour next check-up is on Tuesday at our Canal Street surgery.\nPlease come to room 214. The check-up costs 58 euros.\nA missed appointment is charged at 25 euros. Parking is behind the library.\n",
  "recipes/banana-bread.md":
    "# Banana bread\n\n## Ingredients\n\n- 280 g flour\n- 115 g butter\n- 150 g brown sugar\n- A handful of pecans\n\n## Method\n\nMash the bananas, mix everything and bake at 175 °C for 55 minutes.\n",
  "blog/config.yaml":
    "title: Slow Trains\ntheme: papermod\nposts_per_page: 15\nserver:\n  port: 4100\ncontact:\n  email: editor@example.com\n",
  "travel/booking.json":
    '{\n  "reference": "QX7RLM",\n  "airline": "Northwind Air",\n  "from": "Dublin",\n  "to": "Lisbon",\n  "seat": "22F",\n  "baggage_kg": 23,\n  "fare_eur": 164\n}\n',
  "game/settings.ini":
    "[video]\nrenderer = vulkan\nmax_fps = 144\n\n[audio]\nvolume = 65\n\n[play]\ndifficulty = veteran\nlanguage = Italian\n",
  "storefront/.env.example":
    "SITE_URL=https://store.example.com\nCACHE_TTL=900\nUPLOAD_LIMIT_MB=32\nS3_BUCKET=catalogue-images\nTZ=Europe/Oslo\n",
  "logs/build.log":
    "[info] checking out branch hotfix-login\n[info] 612 tests passed\n[warn] package leftpad is deprecated\n[info] bundle size 348 kB\n[info] finished in 97 seconds\n",
  "cafe/suppliers.csv": "item,company,lead_days\ncoffee,Altura Roasters,16\nmilk,Meadow Dairy,2\ncups,Paperworks,21\n",
  "car/service.txt":
    "Serviced at Ridgeway Motors.\nThe odometer read 68,420 km. We changed the oil and replaced the alternator.\nTyre pressure should be kept at 33 psi. The bill came to 515 dollars.\n",
  "store/returns.md":
    "# Returns\n\nItems can be returned within **28 days** of delivery.\nReturn postage costs 4.95 euros.\n\n## Where to send them\n\nParcels go to our warehouse in Utrecht. Questions go to help@example.com.\n",
  "charity/donations.csv":
    "donor,amount\nRotary club,750\nBook circle,120\nHardware shop,340\nChoir,85\nPrimary school,465\n",
  "garden/rainfall.tsv": "month\tmm\nJan\t84\nFeb\t61\nMar\t57\nApr\t43\nMay\t38\nJun\t29\n",
  "work/timesheet.csv":
    "project,hours,billed\nWebsite,34,2720\nAudit,18,1980\nTraining,12,840\nMigration,47,4230\nSupport,26,1560\n",
  "flats/listings.csv":
    "district,rent,size_sqm\nOld Town,1450,52\nRiverside,1280,61\nUniversity,890,34\nHarbour,1720,78\nStation,1035,45\nParkside,1390,66\nAirport,765,39\nHillcrest,1590,73\n",
  "league/games.tsv":
    "opponent\tpoints\tattendance\nFalcons\t78\t1240\nOtters\t91\t1515\nComets\t66\t980\nMiners\t84\t1765\nPilots\t103\t1390\n",
  "fleet/fuel.csv": "van,litres,cost\nRed,48.5,82.45\nBlue,61.2,104.04\nWhite,39.8,67.66\nGrey,55.3,94.01\n",
};
