# Prints a test for each of the first flights in a feed that is sorted by time:
#
#   awk -v flights=407 -f suite.awk positions.csv
#
# It shares no code with the tracker, and measures distance in another way: by
# the chord between two points, where the tracker uses the haversine.

BEGIN { FS = ","; radians = atan2(0, -1) / 180 }
NR == 1 { next }

{
    pair = $2 SUBSEP $3
    if (!(pair in legs)) {
        if (pairs == flights) next
        order[++pairs] = pair
    }
    if (!(pair in legs) || $1 - last[leg = pair SUBSEP legs[pair]] > 30 * 60 * 1000) {
        leg = pair SUBSEP (++legs[pair])
        first[leg] = $1
        west[leg] = $5
    } else if ($1 == last[leg]) {
        next
    }
    x = cos($4 * radians) * cos($5 * radians)
    y = cos($4 * radians) * sin($5 * radians)
    z = sin($4 * radians)
    if (count[leg]++) {
        half = sqrt((x - X[leg]) ^ 2 + (y - Y[leg]) ^ 2 + (z - Z[leg]) ^ 2) / 2
        km[leg] += 2 * 6371 * atan2(half, sqrt(1 - half ^ 2))
    }
    X[leg] = x; Y[leg] = y; Z[leg] = z
    last[leg] = $1
    heading[leg] = $5 + 0 < west[leg] + 0 ? "westbound" : "eastbound"
    if ($6 != "" && (!(leg in top) || $6 + 0 > top[leg])) top[leg] = $6 + 0
}

END {
    print "# Written by suite.awk."
    print "tags: [feed]"
    print "tests:"
    for (i = 1; i <= pairs; i++) {
        split(pair = order[i], name, SUBSEP)
        printf "  - name: %s (%s)\n", name[2], name[1]
        print "    steps:"
        print "      - run: [tracker]"
        print "        env: {DATABASE_URL: \"${db.url}\"}"
        printf "        stdin: {data: adsb, where: {icao24: \"%s\", callsign: \"%s\"}}\n", name[1], name[2]
        print "      - sql: >-"
        print "          select callsign, positions, (select count(*) from positions where flight_id = id) as stored,"
        print "          extract(epoch from last_seen - first_seen)::int as seconds, max_altitude, heading, distance_km from flights"
        print "        expect:"
        print "          tolerance: 0.001"
        print "          rows:"
        for (n = 1; n <= legs[pair]; n++) {
            leg = pair SUBSEP n
            printf "            - [\"%s\", %d, %d, %d, %s, %s, %.3f]\n", name[2], count[leg], count[leg],
                (last[leg] - first[leg]) / 1000, leg in top ? int(top[leg]) : "null", heading[leg], km[leg]
        }
    }
}
