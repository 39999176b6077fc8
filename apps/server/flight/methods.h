// The methods of Flight's service. Each reads its own request from the call.
#pragma once

#include "server/flight/request.h"

// flights.c
Status list_flights(Request *request);
Status get_flight_info(Request *request);
Status poll_flight_info(Request *request);
Status get_schema(Request *request);
Status do_get(Request *request);
Status do_put(Request *request);

// actions.c
Status do_action(Request *request);
Status list_actions(Request *request);
