#pragma once

#include "elastic/call.h"

namespace tallystick::elastic {

/// Answers one route. routes.cpp lists them.
using Handler = void(Call& call);

// search_routes.cpp
Handler search;
Handler count;
Handler search_many;
Handler show_sql;
Handler scroll;
Handler close_scrolls;
Handler open_point;
Handler close_points;

// write_routes.cpp
Handler bulk;
Handler write_document;

// document_routes.cpp
Handler get_document;
Handler get_documents;
Handler delete_by_query;

// index_routes.cpp
Handler put_index;
Handler delete_index;
Handler put_mapping;
Handler put_settings;
Handler change_aliases;
Handler change_alias;
Handler refresh;
Handler force_merge;
Handler change_stream;

// descriptions.cpp
Handler describe_server;
Handler describe_license;
Handler describe_health;
Handler describe_indices;
Handler describe_aliases;
Handler describe_streams;
Handler describe_fields;
Handler list_indices;

// templates.cpp
Handler put_template;
Handler get_templates;
Handler delete_template;

// transforms.cpp
Handler put_transform;
Handler get_transforms;
Handler delete_transform;
Handler start_transform;
Handler stop_transform;
Handler preview_transform;

// downsampling.cpp
Handler downsample;

}  // namespace tallystick::elastic
