add_messages(orc_metadata metadata.proto)
add_plugin(orc esqlake_common orc_metadata)
