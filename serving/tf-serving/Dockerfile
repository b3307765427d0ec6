# TF Serving with Evenhand's settings. Mount the serving directory at /models.
# The release must support every op of an export.
FROM tensorflow/serving:2.21.0
COPY models.config batching.config monitoring.config /config/
USER 65534:65534
EXPOSE 8500 8501
ENTRYPOINT ["tensorflow_model_server", "--port=8500", "--rest_api_port=8501", "--model_config_file=/config/models.config", "--enable_batching=true", "--batching_parameters_file=/config/batching.config", "--monitoring_config_file=/config/monitoring.config"]
